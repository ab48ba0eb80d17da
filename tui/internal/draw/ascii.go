package draw

import (
	"math/bits"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/text/unicode/norm"
)

// ASCII returns a screen with a stand-in of the same width for all that is not ASCII.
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
		if drawing(first) && (next < utf8.RuneSelf || drawing(next)) {
			out = append(out, standIn(first))
			i += size
			continue
		}
		cluster, width := ansi.FirstGraphemeCluster(screen[i:], ansi.GraphemeWidth)
		if first < utf8.RuneSelf { // it may be the end of a style, so it stays whatever follows
			width = max(1, width)
		}
		for range width {
			out = append(out, standIn(first))
		}
		i += len(cluster)
	}
	return string(out)
}

// drawing is true of frames, blocks and braille, which are most of a screen and are always one cell wide.
func drawing(r rune) bool { return r >= '─' && r <= '▟' || r >= '⠀' && r <= '⣿' }

// standIn keeps apart the glyphs that are told apart on screen: the four badges, and the parts of a bar.
func standIn(r rune) byte {
	switch r {
	case '─', '–', '—', '−', '‐', '‑', '┄', '┈', '╴', '╶', '▃', '▄', '↔':
		return '-'
	case '│', '┃', '║', '¦', '╎', '┆', '┊', '╵', '╷', '▏', '▎', '▍', '▕', '‖', '⏸':
		return '|'
	case '▁', '▂':
		return '_'
	case '═', '▅', '▆', '≡':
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
	case '✓', '✔', '±':
		return '+'
	case '▲', '△', '⚠':
		return '!'
	case '✖', '✗', '✘', '╳':
		return 'X'
	case '×':
		return 'x'
	case '●', '•', '◆', '★', '◉':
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
		return standInByKind(r)
	}
}

func standInByKind(r rune) byte {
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
		return brailleStandIn(uint8(r - '⠀'))
	}
	if base := norm.NFKD.String(string(r)); base[0] < utf8.RuneSelf {
		return base[0] // a letter without its accent
	}
	return '?'
}

// brailleStandIn keeps the height of a plot's line within its cell.
func brailleStandIn(dots uint8) byte {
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
