package cluster

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// CompareNames orders names as people do, with runs of digits as numbers: n2 before n10.
func CompareNames(a, b string) int {
	same := 0 // whole numbers and other text that both begin with
	for i := 0; i < len(a) && i < len(b) && a[i] == b[i]; i++ {
		if !isDigit(a[i]) {
			same = i + 1
		}
	}
	x, y := a[same:], b[same:]
	for x != "" && y != "" {
		if !isDigit(x[0]) || !isDigit(y[0]) {
			if x[0] != y[0] {
				return cmp.Compare(x[0], y[0])
			}
			x, y = x[1:], y[1:]
			continue
		}
		var m, n string
		m, x = cutNumber(x)
		n, y = cutNumber(y)
		if c := cmp.Or(cmp.Compare(len(m), len(n)), strings.Compare(m, n)); c != 0 {
			return c
		}
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(a, b))
}

// AppendNameKey appends a key to b. Keys compare byte by byte as [CompareNames] does
// their names, except that names which differ only in the padding of a number are equal.
func AppendNameKey(b []byte, name string) []byte {
	for name != "" {
		if !isDigit(name[0]) {
			b, name = append(b, name[0]), name[1:]
			continue
		}
		var number string
		number, name = cutNumber(name)
		b = append(append(b, '0', byte(min(len(number), 255))), number...)
	}
	return b
}

// cutNumber splits s after its leading digits, which it returns without their padding.
func cutNumber(s string) (number, rest string) {
	i := 0
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return strings.TrimLeft(s[:i], "0"), s[i:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// Printable returns s with everything that a terminal would act on spelt out
// as in a Go string: control characters, direction overrides and invalid
// UTF-8. Nothing is dropped. All text from a cluster passes through it on its
// way to a terminal.
func Printable(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, ActsOnTerminal) {
		return s
	}
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if ActsOnTerminal(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// ActsOnTerminal reports whether a terminal would do something other than show r.
func ActsOnTerminal(r rune) bool {
	if r < '\u061c' {
		return unicode.IsControl(r)
	}
	return r == '\u2028' || r == '\u2029' || unicode.Is(unicode.Bidi_Control, r)
}

// Brief writes a duration in at most two units: 45s, 4m10s, 2h10m, 3d4h.
func Brief(d time.Duration) string {
	s := int64(max(d, 0) / time.Second)
	units := func(big int64, bigUnit string, small int64, smallUnit string) string {
		if small == 0 {
			return fmt.Sprintf("%d%s", big, bigUnit)
		}
		return fmt.Sprintf("%d%s%02d%s", big, bigUnit, small, smallUnit)
	}
	switch {
	case s < 60:
		return units(s, "s", 0, "")
	case s < 600:
		return units(s/60, "m", s%60, "s")
	case s < 3600:
		return units(s/60, "m", 0, "")
	case s < 48*3600:
		return units(s/3600, "h", s%3600/60, "m")
	default:
		return units(s/86400, "d", s%86400/3600, "h")
	}
}

// Thousands writes n with commas: 4,096.
func Thousands(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0 && isDigit(s[i-1]); i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count writes n and a regular noun that agrees with it: "1 GPU", "1,024 GPUs".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Thousands(n) + " " + noun + "s"
}

// ParseDuration reads a length of time that is not negative, such as 90s, 1h30m or 7d.
func ParseDuration(s string) (time.Duration, error) {
	var total time.Duration
	rest := s
	if days, after, ok := strings.Cut(s, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 15); err == nil {
			total, rest = time.Duration(n)*24*time.Hour, "0s"+after
		}
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || total+d < 0 { // the sum may overflow
		return 0, fmt.Errorf("%q is not a time such as 90m, 24h or 7d", s)
	}
	return total + d, nil
}

// WholeSeconds returns so many seconds, or 0, which as a limit is none, if they are negative or more than a Duration holds.
func WholeSeconds(n float64) time.Duration {
	if !(n >= 0 && n <= float64(math.MaxInt64/time.Second)) {
		return 0
	}
	return time.Duration(n) * time.Second
}

// ContainsFold reports whether s holds a word that is in lower case, in whatever case.
func ContainsFold(s, word string) bool {
	var buffer [64]byte // which spares most texts an allocation
	if len(s) > len(buffer) {
		return strings.Contains(strings.ToLower(s), word)
	}
	for i := range len(s) {
		switch c := s[i]; {
		case c >= utf8.RuneSelf:
			return strings.Contains(strings.ToLower(s), word)
		case 'A' <= c && c <= 'Z':
			buffer[i] = c + 'a' - 'A'
		default:
			buffer[i] = c
		}
	}
	return len(s) >= len(word) && bytes.Contains(buffer[:len(s)], []byte(word))
}
