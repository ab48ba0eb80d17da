package tui

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

func TestThePaletteGoesAnywhere(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		for typed, want := range map[string]string{
			"fab": "[Fabric]", "jobs": "[Jobs]", "gpu0020": "› gpu0020", "87001": "› job 87001", "llama": "› job 87001",
			"map temp": "Fleet by temperature", "group switch": "grouped by switch", "chart gpu0020": "chart of gpu0020", "explain wait": "Kaplan–Meier",
			"xyzzy": `no view, node or job is called "xyzzy"; the commands are map,`, "map heat": `no colouring "heat"; choose from MFU,`,
			"range 3": "range needs a time", "chart nowhere": `no node or job "nowhere"`,
		} {
			c.press("1 :").write(typed).press("enter").sees(want).press("esc")
		}
		c.press("1 :").write("gro").press("tab").sees(":group ", "group partition")
		c.write("r").press("tab").sees(":group rack").press("enter").sees("grouped by rack")
	})
}

func TestThePaletteTakesAnArgumentAsTyped(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press(":").write("range 5m").press("enter")
		expect.Equal(t, c.model.state.timeRange, 5*time.Minute)
		c.press(":").write("chart gpu002").press("enter").sees("chart of gpu0020")
	})
}

func TestAFilterIsNeverTakenForKeys(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("e /").write("1D").press("enter").sees("no table to filter").drained("")
		c.press("esc 2 /").write("gpu[01-").press("enter").sees("unbalanced brackets")
		for _, view := range []string{"2", "3"} {
			c.press("esc " + view + " /").write("temp>20 user=ana mfu<90").press("enter").sees("87001")
		}
	})
}

func TestTheMapOpensAtTheSelectedNode(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("m :").write("gpu0020").press("enter m y").copied("gpu0020")
	})
}

func TestTheUsersKeysWinOverTheDemos(t *testing.T) {
	opts := allFeatures
	opts.Keys = map[string]string{"down": "n b"}
	bound, err := boundKeys(opts)
	expect.OK(t, err)
	expect.Equal(t, []string{keyLabels(bound)["down"], keyLabels(bound)["coach"]}, []string{"n", "(no key)"})
}

func (c *cockpit) with(controls Controls) *cockpit {
	c.t.Helper()
	opts := c.model.opts
	opts.Controls = controls
	var err error
	c.model, err = newModel(c.t.Context(), opts, time.Now)
	expect.OK(c.t, err)
	return c.resize(120, 40)
}

func TestKeysCanBeRebound(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.with(Controls{Keys: map[string]string{"drain-now": "X", "undo": "ctrl+z f2", "quit": "none", "hint": "Z"}})
		c.sees("X drain").press("D q").drained("").press("X X X").drained(faulty).sees("Press ctrl+z to undo it")
	})
}

func TestAWrongBindingNamesItsMistake(t *testing.T) {
	for want, controls := range map[string]Controls{
		`no action "drian"; choose from findings, lemons, repairs,`: {Keys: map[string]string{"drian": "x"}},
		`"ctrl-d", for drain, is not a key`:                         {Keys: map[string]string{"drain": "ctrl-d"}},
		`"shift+d", for drain, is not a key`:                        {Keys: map[string]string{"drain": "shift+d"}},
		"j is the key of both down and drain":                       {Keys: map[string]string{"drain": "j"}},
		"3 is the key of both the views and drain":                  {Keys: map[string]string{"drain": "3"}},
		"drain has no key":                                          {Keys: map[string]string{"drain": ""}},
		"D is the key of both drain-now and logs":                   {Programs: []Program{{Name: "logs", Keys: "D"}}},
		`"drain" must be one word`:                                  {Programs: []Program{{Name: "drain"}}},
	} {
		expect.Contains(t, fmt.Sprint(controls.Check()), want)
	}
	expect.OK(t, Controls{}.Check())
}

// launches is a Launcher that records what would have run.
type launches []string

type noopCommand struct{}

func (noopCommand) Run() error          { return nil }
func (noopCommand) SetStdin(io.Reader)  {}
func (noopCommand) SetStdout(io.Writer) {}
func (noopCommand) SetStderr(io.Writer) {}

func (l *launches) Shell(node string) (tea.ExecCommand, error) {
	*l = append(*l, "shell "+node)
	return noopCommand{}, nil
}

func (l *launches) Script(script string, environment map[string]string) tea.ExecCommand {
	*l = append(*l, fmt.Sprint(script, environment))
	return noopCommand{}
}

func TestShellsAndOwnCommandsGetTheSelection(t *testing.T) {
	programs := []Program{{Name: "bmc", Keys: "B", Script: "bmc", Needs: "node"}, {Name: "info", Keys: "I", Script: "info", Needs: "job", Safe: true}}
	story(t, setup{}, func(c *cockpit) {
		var ran launches
		c.press("!").sees("need a live cluster")
		c.model.opts.Launcher = &ran
		c.with(Controls{Programs: programs}).press("! B I").sees("That acts on a job").press("3 :").write("info").press("enter")
		expect.Equal(t, ran, launches{
			"shell " + faulty, "bmcmap[CLUSTER:demo JOB: NODE:gpu0012 NODES:gpu0012]", "infomap[CLUSTER:demo JOB:87001 NODE: NODES:gpu[0002-0016,0060]]",
		})
	})
	story(t, setup{}, func(c *cockpit) {
		var ran launches
		c.model.opts.Launcher = &ran
		c.with(Controls{Programs: programs}).press("2 :").write("bm").press("enter").sees("needs its whole name")
		c.press("esc space B space B").sees("2 nodes are marked")
		expect.Equal(t, ran, launches{"bmcmap[CLUSTER:demo JOB: NODE:gpu0001 NODES:gpu0001]"})
	})
	story(t, setup{readOnly: true}, func(c *cockpit) {
		var ran launches
		c.model.opts.Launcher = &ran
		c.with(Controls{Programs: programs}).press("! B").sees("Read-only mode allows no shell").press("3 I")
		expect.Equal(t, len(ran), 1)
	})
}

func (c *cockpit) click(text string) *cockpit {
	c.t.Helper()
	for y, line := range strings.Split(c.screen(), "\n") {
		if before, _, found := strings.Cut(line, text); found {
			c.model.Update(tea.MouseClickMsg{X: ansi.StringWidth(before), Y: y, Button: tea.MouseLeft})
			return c
		}
	}
	c.t.Fatalf("%q is not on the screen:\n%s", text, c.screen())
	return c
}

func TestTheMouseSelectsAndThenOpens(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.click("Goodput 24h").sees("productive GPU-hours ÷").click("Overview").click("Nodes").sees("[Nodes]")
		c.click("gpu0005").sees("> gpu0005")
		c.model.Update(tea.MouseWheelMsg{Button: tea.MouseWheelDown})
		c.sees("> gpu0008").click("gpu0008").sees("Nodes › gpu0008")
		c.press("m").click("gpu0033").sees("gpu0033 MFU by GPU").click("gpu0033").sees("Map › gpu0033")
		c.press("d").click("Map").sees("Drain gpu0033")
	})
}

func (c *cockpit) copied(want string) *cockpit {
	c.t.Helper()
	expect.Equal(c.t, c.last, tea.SetClipboard(want)())
	return c
}

func TestCopyTakesWhatIsSelected(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("y").copied(faulty).press("2 space space y").copied("gpu[0001-0002]").press("esc 3 y").copied("87001")
		expect.Contains(t, fmt.Sprint(c.press("Y").last), "llama-70b-pretrain")
	})
}

func TestAFrozenScreenHoldsStillAndAsksBeforeADrain(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("p").pause().loseGPU("gpu0040").sees("FROZEN 2s ago")
		expect.Equal(t, strings.Contains(c.screen(), "gpu0040 GPU"), false)
		expect.Equal(t, c.viewer.Latest().Node("gpu0040").GPUs[0].Readings.Of(cluster.Lost).Set(), true)
		c.press("D").sees("Drain " + faulty).drained("").press("esc p 2").sees("gpu0001")
		expect.Equal(t, c.model.state.Assessment == c.viewer.Latest(), true)
	})
}

func TestHelpDescribesTheCurrentPage(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		c.press("m ?").sees("Each cell is a node", "v colour the map", "you can compare: node health").press("? 6 ?").sees("made progress which was kept")
	})
}
