package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"gpuctl/test/expect"
)

func TestTheCockpitRecordsAndReplays(t *testing.T) {
	u := newUser(t)
	path := filepath.Join(u.home, "demo.rec")
	term := u.open("demo", "--speed", "10", "--nodes", "16", "--record", path)
	node := term.await(`> ✖ critical (gpu\d+) GPU \d fell off`)[0]
	term.press("D").await(node + " is draining")
	expect.OK(t, term.press("q").cmd.Wait())

	info, err := os.Stat(path)
	expect.OK(t, err)
	expect.OK(t, os.Truncate(path, info.Size()-1))
	term = u.open("--replay", path)
	term.await("read-only")
	term.await("was cut short")
	term.press(">").await("the end")
	term.await(node + ` GPU \d fell off`)
	term.press("U").await("this is a replay")
	expect.OK(t, term.press("\x03").cmd.Wait())
}
