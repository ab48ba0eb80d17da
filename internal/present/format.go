package present

import (
	"math"
	"strconv"
	"strings"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

const (
	gibibyte = 1 << 30
	gigabit  = 1e9 / 8 // in bytes
)

func fixed(v float64, decimals int) string { return strconv.FormatFloat(v, 'f', decimals, 64) }

// Whole formats 1234.5 as 1,235.
func Whole(v float64) string { return textfmt.Thousands(int(math.Round(v))) }

// Estimate formats an estimated percentage, such as ~41.3%.
func Estimate(v float64) string { return "~" + fixed(v, 1) + "%" }

// Percent formats a percentage with one decimal.
func Percent(v float64) string { return fixed(v, 1) + "%" }

// Hours formats GPU-hours. It shows decimals only below 10.
func Hours(v float64) string {
	if v > 0 && v < 0.095 {
		return fixed(max(v, 0.001), 3) // a small amount must not look like none
	}
	if v > 0 && v < 10 {
		return fixed(v, 1)
	}
	return Whole(v)
}

// Wait formats a percentile of the queue wait, such as "4m". It gives ">1h" if only a lower bound is known.
func Wait(q scoring.Quantile) string {
	switch {
	case !q.Known:
		return table.Dash
	case q.Above:
		return ">" + textfmt.Duration(q.Wait)
	default:
		return textfmt.Duration(q.Wait)
	}
}

func estimatedHours(v float64) string { return "~" + Hours(v) }
func wholePercent(v float64) string   { return fixed(v, 0) + "%" }
func celsius(v float64) string        { return fixed(v, 0) + "°C" }
func watts(v float64) string          { return Whole(v) + " W" }
func megahertz(v float64) string      { return Whole(v) + " MHz" }
func gibibytes(v float64) string      { return fixed(v/gibibyte, 1) + " GiB" }
func gigabits(v float64) string       { return strconv.FormatFloat(v, 'f', -1, 64) + " Gb/s" }
func formatSeconds(v float64) string {
	return textfmt.Duration(time.Duration(v * float64(time.Second)))
}

// traffic formats bytes per second in Gb/s, so that the reader can compare it with a link's rate.
func traffic(v float64) string { return fixed(v/gigabit, 1) + " Gb/s" }

// decimalBytes formats a size in decimal units, such as GB.
func decimalBytes(v float64) string {
	if v < 1000 {
		return fixed(v, 0) + " B"
	}
	units := []string{"B", "kB", "MB", "GB", "TB", "PB", "EB"}
	for ; v >= 1000 && len(units) > 1; v /= 1000 {
		units = units[1:]
	}
	return fixed(v, 1) + " " + units[0]
}

func byteRate(v float64) string { return decimalBytes(v) + "/s" }

func ratio(v float64) string { return Percent(100 * v) }

func yesNo(v float64) string {
	if v != 0 {
		return "yes"
	}
	return "no"
}

// Capitalised returns text with its first letter in upper case. It is for gpuctl's own text, which must begin with an ASCII character.
func Capitalised(name string) string { return strings.ToUpper(name[:1]) + name[1:] }
