package draw_test

import (
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"gpuctl/internal/present"
	"gpuctl/test/expect"
	"gpuctl/tui/internal/draw"
)

func TestASCIIReplacesEachSymbol(t *testing.T) {
	for text, want := range map[string]string{
		"╭─╮│✓▲✖·":                     "+-+|+!X.",
		"━═╍─ ▁▄▇ ⣀⠤⠉⠀⣿":               "#=~- _-# _-' #",
		"– 80°C gpu… 3µs":              "- 80 C gpu~ 3us",
		"José Jose\u0301 漢字 👩‍🔬":       "Jose Jose ???? ??",
		"\x1b[1m\u0301─\x1b[m\n\u0301": "\x1b[1m-\x1b[m\n",
	} {
		expect.Equal(t, draw.ASCII(text), want)
	}
}

func TestASCIIKeepsTheWidthOfEveryRune(t *testing.T) {
	for r := rune(0xa0); r < 0x20000; r++ {
		if !unicode.IsGraphic(r) || unicode.IsMark(r) {
			continue
		}
		got := draw.ASCII(string(r))
		if len(got) != ansi.StringWidth(string(r)) || strings.ContainsFunc(got, func(c rune) bool { return c < ' ' || c > '~' }) {
			t.Fatalf("%U became %q", r, got)
		}
	}
}

func BenchmarkASCII(b *testing.B) {
	screen := strings.Repeat(strings.Repeat("\x1b[22;38;2;1;2;3m│ gpu0012 ✓ ━━━━━━━━──── ▁▂▃▄⣀", 10)+"\n", 80)
	for b.Loop() {
		draw.ASCII(screen)
	}
}

func TestGoodputClassesStayDistinctInASCII(t *testing.T) {
	seen := map[string]bool{}
	for c := range present.NoClass + 1 {
		seen[draw.ASCII(present.ClassGlyphs(c))] = true
	}
	expect.Equal(t, len(seen), int(present.NoClass)+1)
}
