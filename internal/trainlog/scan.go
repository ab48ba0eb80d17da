package trainlog

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// unknownStep stands for the number of a step that the log does not name.
const unknownStep = -1

// mostDigits is how many a float64 holds exactly.
const mostDigits = 15

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func trimSpaces(s string) string {
	for s != "" && s[0] == ' ' {
		s = s[1:]
	}
	return s
}

func cutDigits(s string) (digits, rest string) {
	i := 0
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return s[:i], s[i:]
}

// cutAt is [strings.Cut] for one byte, and quicker on short words.
func cutAt(s string, separator byte) (before, rest string) {
	for i := range len(s) {
		if s[i] == separator {
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}

// after returns what follows the first key in s, or nothing.
func after(s, key string) string {
	_, rest, _ := strings.Cut(s, key)
	return rest
}

// whole reads the count that s starts with. It is unknownStep if there is none, or an absurd one.
func whole(s string) int64 {
	digits, _ := cutDigits(trimSpaces(s))
	if digits == "" || len(digits) > mostDigits {
		return unknownStep
	}
	var n int64
	for i := range len(digits) {
		n = n*10 + int64(digits[i]-'0')
	}
	return n
}

// size reads a dimension of a model. It is 0 if there is none, or an absurd one.
func size(s string) int {
	if n := whole(s); 0 < n && n < 1e9 {
		return int(n)
	}
	return 0
}

// cutNumber reads the number that s starts with, as Python prints it: perhaps
// padded, quoted or with commas between thousands, and perhaps nan or inf.
func cutNumber(s string) (value float64, rest string, ok bool) {
	s = strings.TrimPrefix(trimSpaces(s), "'")
	if value, rest, ok = cutDecimal(s); ok {
		return value, rest, true
	}
	i := 0
	if s != "" && (s[0] == '-' || s[0] == '+') {
		i++
	}
	if len(s) >= i+3 && !isDigit(s[i]) {
		switch word := s[i : i+3]; {
		case strings.EqualFold(word, "nan"):
			return math.NaN(), s[i+3:], true
		case strings.EqualFold(word, "inf"):
			value, _ = strconv.ParseFloat(s[:i+3], 64)
			return value, s[i+3:], true
		}
	}
	_, rest = cutDigits(s[i:])
	for strings.HasPrefix(rest, ",") {
		group, further := cutDigits(rest[1:])
		if len(group) != 3 {
			break
		}
		rest = further
	}
	if strings.HasPrefix(rest, ".") {
		_, rest = cutDigits(rest[1:])
	}
	if len(rest) > 1 && (rest[0] == 'e' || rest[0] == 'E') {
		if exponent, further := cutDigits(strings.TrimLeft(rest[1:], "+-")); exponent != "" {
			rest = further
		}
	}
	if len(rest) == len(s) {
		return 0, rest, false
	}
	value, err := strconv.ParseFloat(strings.ReplaceAll(s[:len(s)-len(rest)], ",", ""), 64)
	if err != nil {
		return 0, rest, false
	}
	return value, rest, true
}

// cutDecimal is the quick way through [cutNumber], for a short number such as 412.5. It rounds as strconv does.
func cutDecimal(s string) (value float64, rest string, ok bool) {
	var digits, scale int64
	i := 0
	for ; i < len(s) && i <= mostDigits; i++ {
		if c := s[i]; isDigit(c) {
			digits, scale = digits*10+int64(c-'0'), scale*10
		} else if c == '.' && scale == 0 && i > 0 {
			scale = 1
		} else {
			break
		}
	}
	if i == 0 || i > mostDigits || i < len(s) && (s[i] == 'e' || s[i] == 'E' || s[i] == ',') {
		return 0, "", false
	}
	return float64(digits) / float64(max(scale, 1)), s[i:], true
}

// number is the number that s starts with, or 0.
func number(s string) float64 {
	value, _, _ := cutNumber(s)
	return value
}

// loss is [number] for the one quantity that may well be 0.
func loss(s string) (float64, bool) {
	value, _, ok := cutNumber(s)
	return value, ok
}

// within returns v if it is positive and no more than limit, and otherwise 0, which means not known.
func within(v, limit float64) float64 {
	if 0 < v && v <= limit {
		return v
	}
	return 0
}

// findStamp returns the first time in s of the form 2026-03-04 10:15:42, perhaps with a T or a fraction, or zero.
func findStamp(s string) time.Time {
	for i := 0; i+len(time.DateTime) <= len(s); i++ {
		t := s[i:]
		if t[4] != '-' || t[7] != '-' || t[13] != ':' || t[16] != ':' {
			continue
		}
		end := len(time.DateTime)
		if len(t) > end+1 && (t[end] == '.' || t[end] == ',') && isDigit(t[end+1]) {
			fraction, _ := cutDigits(t[end+1:])
			end += 1 + len(fraction)
		}
		layout := time.DateTime
		if t[10] == 'T' {
			layout = "2006-01-02T15:04:05"
		}
		stamp, _ := time.Parse(layout, t[:end])
		return stamp
	}
	return time.Time{}
}

// secondsBetween is 0 unless both times are known, and in order.
func secondsBetween(from, to time.Time) float64 {
	if from.IsZero() || to.IsZero() {
		return 0
	}
	return within(to.Sub(from).Seconds(), mostSeconds)
}
