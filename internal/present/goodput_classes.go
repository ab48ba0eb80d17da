package present

import (
	"math"
	"slices"
	"strings"

	"gpuctl/scoring"
)

// NoClass stands for a cell of a bar or a timeline in which no GPU was held.
const NoClass = scoring.Class(len(scoring.GPUHours{}))

var classGlyphs = [...]string{
	scoring.ClassProductive: "▇", scoring.ClassStartup: "⠿", scoring.ClassSaving: "⢕",
	scoring.ClassLost: "▒", scoring.ClassIdle: "░", scoring.ClassStalled: "▓", NoClass: "╌",
}

// ClassGlyphs returns a glyph for each class. The glyphs differ in texture, so they need no colour.
func ClassGlyphs(classes ...scoring.Class) string {
	var b strings.Builder
	for _, c := range classes {
		b.WriteString(classGlyphs[c])
	}
	return b.String()
}

// StackedBar returns the class of each cell of a stacked bar, in proportion to the hours.
func StackedBar(hours scoring.GPUHours, cells int) []scoring.Class {
	stack, sum, total := make([]scoring.Class, 0, max(0, cells)), 0.0, hours.Sum()
	for c, part := range hours {
		sum += part
		for total > 0 && len(stack) < int(math.Round(sum/total*float64(cells))) {
			stack = append(stack, scoring.Class(c))
		}
	}
	return stack
}

// TimelineClasses returns one class for each part of a timeline. A part shows its largest loss if that is at least a third of its hours.
func TimelineClasses(timeline []scoring.GPUHours) []scoring.Class {
	strip := make([]scoring.Class, len(timeline))
	for i, hours := range timeline {
		losses := hours[scoring.ClassProductive+1:]
		switch worst := slices.Max(losses); {
		case hours.Sum() == 0:
			strip[i] = NoClass
		case 3*worst >= hours.Sum():
			strip[i] = scoring.ClassProductive + 1 + scoring.Class(slices.Index(losses, worst))
		}
	}
	return strip
}

// classHours formats a class's hours. It marks them as an estimate if any of them are assumed.
func classHours(t *scoring.Tally, c scoring.Class) string {
	if t.Assumed[c] > 0 {
		return "~" + Hours(t.Hours[c])
	}
	return Hours(t.Hours[c])
}

// ClassText says how many GPU-hours a class has, and how many of them are assumed. For lost work it also gives the causes.
// It returns "" if the class has no hours.
func ClassText(t *scoring.Tally, c scoring.Class) string {
	const least = 0.0005 // less would be printed as zero
	if t.Hours[c] < least {
		return ""
	}
	var notes []string
	switch assumed := t.Assumed[c]; {
	case c == scoring.ClassProductive:
	case assumed == 0:
		notes = append(notes, "measured")
	case assumed < t.Hours[c]:
		notes = append(notes, Hours(assumed)+" assumed")
	default:
		notes = append(notes, "assumed")
	}
	var causes []string
	for cause, hours := range t.LostTo {
		if c == scoring.ClassLost && hours > 0 {
			causes = append(causes, scoring.Cause(cause).String()+" "+Hours(hours))
		}
	}
	if causes != nil {
		notes = append(notes, "by cause: "+strings.Join(causes, ", "))
	}
	text := classHours(t, c) + " " + c.String()
	if notes != nil {
		text += " (" + strings.Join(notes, "; ") + ")"
	}
	return text
}
