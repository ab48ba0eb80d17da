package draw

import (
	"math/bits"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/text/unicode/norm"
)

// ASCII replaces each non-ASCII character of a screen with ASCII text of the same width.
func ASCII(screen string) string {
	out := make([]byte, 0, len(screen))
	plain := func(i int) bool { return i >= len(screen) || screen[i] < utf8.RuneSelf }
	for i := 0; i < len(screen); {
		if plain(i) && (plain(i+1) || screen[i] < ' ') {
			out = append(out, screen[i])
			i++
			continue
		}
		first, size := utf8.DecodeRuneInString(screen[i:])
		next, _ := utf8.DecodeRuneInString(screen[i+size:])
		if isBoxOrBraille(first) && (next < utf8.RuneSelf || isBoxOrBraille(next)) {
			out = append(out, toASCII(first))
			i += size
			continue
		}
		cluster, width := ansi.FirstGraphemeCluster(screen[i:], ansi.GraphemeWidth)
		if first < utf8.RuneSelf { // it may be the last byte of an escape sequence, so keep it whatever follows
			width = max(1, width)
		}
		for range width {
			out = append(out, toASCII(first))
		}
		i += len(cluster)
	}
	return string(out)
}

// isBoxOrBraille reports whether r is a frame, block or braille character.
// These make up most of a screen, and are always one cell wide.
func isBoxOrBraille(r rune) bool { return r >= '─' && r <= '▟' || r >= '⠀' && r <= '⣿' }

// toASCII returns the replacement for a rune. The four badges stay distinct from each other, and so do the parts of a bar.
func toASCII(r rune) byte {
	switch r {
	case '─', '–', '—', '−', '‐', '‑', '┄', '┈', '╴', '╶', '▃', '▄', '↔':
		return '-'
	case '│', '┃', '║', '¦', '╎', '┆', '┊', '╵', '╷', '▏', '▎', '▍', '▕', '‖', '⏸':
		return '|'
	case '▁', '▂':
		return '_'
	case '═', '▅', '▆', '≡', '⠿':
		return '='
	case '━', '■', '▪', '◼', '▣':
		return '#'
	case '╍', '╌', '…', '⋯', '≈':
		return '~'
	case '·', '∙', '░', '▫':
		return '.'
	case '▒':
		return ':'
	case '▓':
		return '%'
	case '✓', '✔', '±', '⢕':
		return '+'
	case '▲', '△', '⚠':
		return '!'
	case '✖', '✗', '✘', '╳':
		return 'X'
	case '×':
		return 'x'
	case '●', '•', '◆', '★', '◉', '†':
		return '*'
	case '○', '◦', '◇', '□', '◌':
		return 'o'
	case '›', '»', '→', '▶', '▸', '►', '❯', '≥', '⇒':
		return '>'
	case '‹', '«', '←', '◀', '◂', '◄', '≤', '↵', '⏎':
		return '<'
	case '↑', '▴':
		return '^'
	case '↓', '▼', '▾', '▽':
		return 'v'
	case '‘', '’':
		return '\''
	case '“', '”':
		return '"'
	case '÷', '╱':
		return '/'
	case '╲':
		return '\\'
	case 'µ', 'μ':
		return 'u'
	case '°':
		return ' '
	default:
		return toASCIIByRange(r)
	}
}

func toASCIIByRange(r rune) byte {
	switch {
	case r < utf8.RuneSelf:
		return byte(r)
	case r >= '─' && r <= '╿':
		return '+'
	case r >= '▀' && r <= '▟':
		return '#'
	case r >= '■' && r <= '◿':
		return '*'
	case r >= '⠀' && r <= '⣿':
		return brailleToASCII(uint8(r - '⠀'))
	}
	if base := norm.NFKD.String(string(r)); base[0] < utf8.RuneSelf {
		return base[0] // a letter without its accent
	}
	return '?'
}

// brailleToASCII returns a character at about the same height as the dots, so that a chart keeps its shape.
func brailleToASCII(dots uint8) byte {
	const top, middle, bottom = 0b0000_1001, 0b0011_0110, 0b1100_0000
	switch {
	case dots == 0:
		return ' '
	case bits.OnesCount8(dots) > 5:
		return '#'
	case dots&top != 0 && dots&bottom != 0:
		return '|'
	case dots&top != 0:
		return '\''
	case dots&middle == 0:
		return '_'
	case dots&bottom != 0:
		return '.'
	default:
		return '-'
	}
}
