package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// An install is where Slurm was found.
type install struct {
	env        string // shell code that makes its commands work
	scontrol   string // the full path, which sudo needs
	conf       string // the value of SLURM_CONF, or ""
	confServer string // the value of SLURM_CONF_SERVER, which chooses the cluster where there is no slurm.conf

	remote    string            // the cluster to ask; empty for the machine's own
	sameNamed map[string]string // set with remote: by node name, another cluster that has a node of that name
}

var errNotInstalled = cluster.Absent("scontrol is not on the PATH, even of a login shell; if Slurm is installed there, set slurm.bin_dir")

// Find looks for Slurm's commands. Its error matches [cluster.ErrAbsent] if they are not there.
func (c *Client) Find(ctx context.Context) error {
	_, err := c.find(ctx)
	return err
}

func (c *Client) find(ctx context.Context) (*install, error) {
	c.mu.Lock()
	found := c.install
	c.mu.Unlock()
	if found != nil {
		return found, nil
	}

	// Slurm is often on the PATH of login shells only. Those shells may print anything, so a token marks the answer.
	token := shell.Token()
	report := `p=$(command -v scontrol) && printf '` + token + `%s' "$p" "$PATH" "$SLURM_CONF" "$SLURM_CONF_SERVER" ""`
	s := shell.NewScript()
	setup := ""
	if c.opts.BinDir != "" {
		setup = "PATH=" + shell.Quote(c.opts.BinDir) + ":$PATH; "
		s.Add("find", setup+"test -x "+shell.Quote(c.opts.BinDir+"/scontrol")+" && "+report)
	} else {
		s.Add("find", report+" || bash -lc "+shell.Quote(report)+" || sh -lc "+shell.Quote(report)+" || "+inOwnShell(report))
	}
	if c.opts.Conf != "" {
		setup += "export SLURM_CONF=" + shell.Quote(c.opts.Conf) + "; "
	}
	s.Add(showVersion.name, setup+showVersion.line) // asking now saves a session where Slurm is on the PATH
	results, err := s.Run(ctx, c.runner)
	if err != nil {
		return nil, err
	}
	reported := strings.Split(results.Get("find").Stdout, token)
	switch {
	case len(reported) >= 6:
	case c.opts.BinDir != "":
		return nil, fmt.Errorf("there is no scontrol in %s; correct slurm.bin_dir", c.opts.BinDir)
	default:
		return nil, errNotInstalled
	}
	found = &install{scontrol: reported[1], env: "export PATH=" + shell.Quote(reported[2]), conf: cmp.Or(c.opts.Conf, reported[3])}
	found.confServer = reported[4]
	if found.conf != "" {
		found.env += " SLURM_CONF=" + shell.Quote(found.conf)
	}
	c.noteRelease(results.Get(showVersion.name))
	if c.opts.Cluster != "" {
		if err := c.findCluster(ctx, found); err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.install = found
	return found, nil
}

// inOwnShell runs one line of sh under the user's own login shell, which may be tcsh, zsh or fish. tcsh cannot take -l with -c.
func inOwnShell(line string) string {
	return `echo 'sh -c "$GPUCTL_LINE"' | GPUCTL_LINE=` + shell.Quote(line) + ` "${SHELL:-sh}" -l`
}

// found returns what is known about Slurm without running a command. Until Slurm has been found, a named cluster counts as remote.
func (c *Client) found() *install {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.install == nil {
		return &install{remote: c.opts.Cluster}
	}
	return c.install
}

// Absent reports whether Slurm is certainly not there: its commands are missing or have no configuration.
// A Slurm that does not answer is not absent.
func (c *Client) Absent(ctx context.Context) bool {
	results, err := c.run(ctx, showConfig)
	if err == nil {
		_, err = output(results, showConfig)
	}
	return errors.Is(err, cluster.ErrAbsent)
}
