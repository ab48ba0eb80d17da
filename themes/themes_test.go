package themes_test

import (
	"math"
	"testing"

	"github.com/lucasb-eyer/go-colorful"

	"gpuctl/internal/expect"
	"gpuctl/themes"
)

// contrast is WCAG's ratio.
func contrast(t *testing.T, a, b string) float64 {
	t.Helper()
	luminance := func(hex string) float64 {
		c, err := colorful.Hex(hex)
		expect.OK(t, err)
		_, y, _ := c.Xyz()
		return y + 0.05
	}
	return math.Max(luminance(a)/luminance(b), luminance(b)/luminance(a))
}

func TestEveryThemeIsLegible(t *testing.T) {
	for _, name := range themes.Names() {
		theme, err := themes.Load(name)
		expect.OK(t, err)
		atLeast := func(ratio float64, background string, colours ...string) {
			for _, colour := range colours {
				if got := contrast(t, colour, background); got < ratio {
					t.Errorf("%s: %s on %s has a contrast of %.1f, under %v", name, colour, background, got, ratio)
				}
			}
		}
		text := []string{theme.Text, theme.Bright, theme.Dim, theme.Accent, theme.Good, theme.Warning, theme.Broken}
		atLeast(4.5, theme.Background, text...)
		atLeast(4, theme.Selection, text...)
		atLeast(3, theme.Background, theme.Scale...)
	}
}

func TestAnUnknownThemeListsTheChoices(t *testing.T) {
	_, err := themes.Load("../dark")
	expect.Fails(t, err, "auto, dark, light")
}
