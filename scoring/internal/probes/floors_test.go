package probes

import (
	"strings"
	"testing"
	"time"

	"gpuctl/scoring/internal/fleet"
	"gpuctl/test/expect"
)

func TestFloorsSavedOnWindowsReadTheSame(t *testing.T) {
	floors, err := ParseFloors("\ufeff" + strings.ReplaceAll(FloorsText(), "\n", "\r\n"))
	expect.OK(t, err)
	expect.Equal(t, floors.Date(), time.Date(2026, 11, 26, 0, 0, 0, 0, time.UTC))
	expect.Equal(t, floors.Components(), DefaultFloors().Components())
	expect.Equal(t, floors.byComponent["runc"][1].lowest.text, "1.4.3")
}

func TestBadFloors(t *testing.T) {
	const dated = "date 2026-11-26\n"
	for text, want := range map[string]string{
		"":                                     "there is no date",
		"date 11/12/2026":                      `line 1: "11/12/2026" is not a date`,
		"\xff\xfed\x00":                        "save the file as UTF-8",
		dated + dated:                          "line 2: the date is given twice",
		dated + "\nrunk 1.3 1.3.6":             `line 3: there is no component "runk"; choose from connectx,`,
		dated + "runc 1.3.6":                   "line 2: expected a component",
		dated + "runc 1.3 latest":              `line 2: "latest" is not a version`,
		dated + "runc 1.x 1.3.6":               `line 2: "1.x" is not a release line`,
		dated + "runc 1.3 1.4.3":               "line 2: 1.4.3 is not in the release line 1.3",
		dated + "connectx * 28.46.3008":        "line 2: give firmware by its last two fields",
		dated + "munge * 0.5.1\nmunge * 0.5.2": "line 3: munge * already has a floor",
	} {
		_, err := ParseFloors(text)
		expect.Fails(t, err, want)
	}
}

func TestOldFloorsStillFailButNoLongerPass(t *testing.T) {
	answers := wellRun().ask(t, All(fullyDeclared()))
	for days, want := range map[int]string{90: "pass", 91: "unknown"} {
		floors, err := ParseFloors("date " + today().AddDate(0, 0, -days).Format(time.DateOnly) + "\ndriver * 580.1\ncontainer-toolkit * 1.20")
		expect.OK(t, err)
		outcomes := Judge(fleet.Join(threeNodes(answers, answers), fleet.Unmatched, nil), fullyDeclared(), floors)
		expect.Equal(t, outcomes["security.driver-floor"].Result.String(), want)
		expect.Equal(t, outcomes["security.container-toolkit-floor"].Result, fail)
		expect.Contains(t, outcomes["security.slurm-floor"].Evidence, "no line for slurm")
	}
}

func TestAResultShowsTheAgeOfFloorsOverTenDaysOld(t *testing.T) {
	answers := wellRun().ask(t, All(fullyDeclared()))
	for days, shown := range map[int]bool{9: false, 11: true} {
		floors, err := ParseFloors("date " + today().AddDate(0, 0, -days).Format(time.DateOnly) + "\ndriver * 580.1")
		expect.OK(t, err)
		outcomes := Judge(fleet.Join(threeNodes(answers, answers), fleet.Unmatched, nil), fullyDeclared(), floors)
		expect.Equal(t, outcomes["security.driver-floor"].OldFloors > 0, shown)
		expect.Equal(t, outcomes["security.kernel-current"].OldFloors, 0)
	}
}
