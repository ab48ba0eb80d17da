package slurm

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// failing returns a client whose commands all print the given error and exit with 1.
func failing(t *testing.T, stderr string) *Client {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"scontrol", "squeue", "sacct", "sacctmgr"} {
		expect.OK(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\nprintf %s "+shell.Quote(stderr)+" >&2; exit 1\n"), 0o755))
	}
	return NewClient(shell.Local{}, Options{BinDir: dir})
}

func pollRequest() cluster.PollRequest {
	return cluster.PollRequest{Now: time.Now(), History: 48 * time.Hour}
}

func TestAFailedPollReportsNothingRatherThanAnEmptyCluster(t *testing.T) {
	u, err := NewController(failing(t, ""), time.Minute).Poll(t.Context(), pollRequest())
	expect.Fails(t, err, "scontrol", "exit status 1")
	expect.Equal(t, u.Empty(), true)
}

func TestFailuresNameTheirCause(t *testing.T) {
	for stderr, reported := range map[string]string{
		`sacct: error: Invalid field requested: "AllocGRES"`:          `Invalid field requested: "AllocGRES"`,
		"sacct: error: Problem talking to the database: Conn refused": "slurmdbd does not answer",
		"Unable to contact slurm controller (connect failure)":        "scontrol ping",
		"fatal: Could not establish a configuration source":           "set slurm.conf",
	} {
		_, err := NewAccounting(failing(t, stderr), time.Minute).Poll(t.Context(), pollRequest())
		expect.Fails(t, err, reported)
	}
	expect.Contains(t, showAttempts(0, testDelimiter, window(time.Hour, 0)).line, "AllocTRES")
}

type runnerFunc func(ctx context.Context, script string, out io.Writer) error

func (run runnerFunc) Run(ctx context.Context, script string, out io.Writer) error {
	return run(ctx, script, out)
}

func TestMissingCommandsNameTheSetting(t *testing.T) {
	bare := runnerFunc(func(ctx context.Context, script string, out io.Writer) error {
		return shell.Local{}.Run(ctx, "PATH=/nowhere SHELL=sh\n"+script, out)
	})
	err := NewClient(bare, Options{}).Find(t.Context())
	expect.Fails(t, err, "slurm.bin_dir")
	expect.Equal(t, errors.Is(err, cluster.ErrAbsent), true)
}

func TestSlurmIsFoundOnALoginShellsPath(t *testing.T) {
	slurm, tools := failing(t, "").opts.BinDir, t.TempDir()
	login := "#!/bin/sh\necho 'Quota: 91%'; PATH=" + slurm + "; eval \"$2\"\n"
	expect.OK(t, os.WriteFile(filepath.Join(tools, "bash"), []byte(login), 0o755))
	c := NewClient(runnerFunc(func(ctx context.Context, script string, out io.Writer) error {
		return shell.Local{}.Run(ctx, "PATH="+tools+"\n"+script, out)
	}), Options{})
	expect.OK(t, c.Find(t.Context()))
	expect.Equal(t, c.install.scontrol, filepath.Join(slurm, "scontrol"))
}

func TestNodesThatNeedTheSameShareACommand(t *testing.T) {
	drain := func(node string) cluster.Change {
		return cluster.Change{Node: node, Action: cluster.Drain, Reason: "it's hot", Before: clustertest.Machine(node).NodeState}
	}
	expect.Equal(t, Commands([]cluster.Change{drain("n1"), drain("n2")}, "scontrol"),
		[]string{`scontrol update 'nodename=n[1-2]' state=drain reason='it'\''s hot'`})
}

func TestAYearOfAccountingFitsTheArgumentOfALoginShell(t *testing.T) {
	client, calls := failing(t, ""), 0
	expect.OK(t, os.WriteFile(filepath.Join(client.opts.BinDir, "sacct"), []byte("#!/bin/sh\n"), 0o755))
	client.runner = runnerFunc(func(ctx context.Context, script string, out io.Writer) error {
		calls += strings.Count(script, "sacct -a")
		expect.Equal(t, len(shell.KillOnEOF(script, time.Minute)) < 128<<10, true)
		return shell.Local{}.Run(ctx, script, out)
	})
	req := pollRequest()
	req.History = 365 * 24 * time.Hour
	_, err := NewAccounting(client, time.Minute).Poll(t.Context(), req)
	expect.OK(t, err)
	expect.Equal(t, calls, 367)
}
