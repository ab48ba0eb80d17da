package plot_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"gpuctl/internal/present/plot"
	"gpuctl/test/expect"
)

func drawn(width, height int, ys ...float64) (lines []string) {
	c := plot.Chart{Scale: plot.Tight, X: func(v float64) string { return fmt.Sprint(v) }, Y: func(v float64) string { return fmt.Sprintf("%.2g%%", v) }}
	for x, y := range ys {
		c.Points = append(c.Points, plot.Point{X: float64(x), Y: y})
	}
	for _, row := range c.Draw(width, height) {
		lines = append(lines, row.Axis+row.Line)
	}
	return lines
}

func TestAGapStaysAGap(t *testing.T) {
	nan := math.NaN()
	expect.Equal(t, drawn(8, 3, 10, 10, nan, nan, nan, nan, 2, 2), []string{
		"10%┤⠉   ",
		" 2%┤   ⣀",
		"    0  7",
	})
}

func TestALabelStandsOnTheRowThatItsValueIsDrawnOn(t *testing.T) {
	nan := math.NaN()
	for height := 14; height <= 40; height++ {
		for _, y := range []float64{20, 40, 60} {
			var labels []string
			lines := drawn(20, height, 0, nan, y, nan, 80)
			for _, line := range lines[1 : height-2] {
				if strings.ContainsFunc(line, func(r rune) bool { return unicode.Is(unicode.Braille, r) }) {
					label, _, _ := strings.Cut(line, "┤")
					labels = append(labels, label)
				}
			}
			expect.Equal(t, labels, []string{fmt.Sprint(y, "%")})
		}
	}
}

func TestAnyValuesFillTheirRoom(t *testing.T) {
	odd := []float64{0, -1, 1e308, -1e308, math.NaN(), math.Inf(1), 3}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		ys := make([]float64, random.IntN(6))
		for i := range ys {
			ys[i] = odd[random.IntN(len(odd))]
		}
		lines := drawn(20, 5, ys...)
		expect.Equal(t, len(lines), 5)
		for _, line := range lines {
			expect.Equal(t, utf8.RuneCountInString(line), 20)
		}
	}
}

func TestAZoomedScaleShowsADropButNotNoise(t *testing.T) {
	covers := func(ys ...float64) [2]float64 {
		text := func(v float64) string { return fmt.Sprint(v) }
		c := plot.Chart{Scale: plot.Zoomed, X: text, Y: text}
		for _, y := range ys {
			c.Points = append(c.Points, plot.Point{Y: y})
		}
		axes := c.Axes(40, 10)
		return [2]float64{axes.Low.Y, axes.High.Y}
	}
	expect.Equal(t, covers(44.5, 28.2), [2]float64{28, 45})
	expect.Equal(t, covers(44.9, 45), [2]float64{30, 45})
	expect.Equal(t, covers(45, 0), [2]float64{0, 60})
}
