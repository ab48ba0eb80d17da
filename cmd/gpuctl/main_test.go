package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"gpuctl/internal/expect"
)

// binary is gpuctl as users get it.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "gpuctl-bin-")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "gpuctl")
	code := 1
	if out, err := exec.CommandContext(context.Background(), "go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build gpuctl: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return map[bool]int{true: 0, false: -1}[err == nil]
}

// The scripts run with nothing but gpuctl on the PATH, so they reach no real cluster.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary))
			env.Setenv("HOME", env.WorkDir)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"dated": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(ts.ReadFile(args[0]), "$TODAY", time.Now().Format(time.DateOnly))), 0o600))
			},
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := exitCode(ts.Exec(args[1], args[2:]...)); fmt.Sprint(got) != args[0] {
					ts.Fatalf("it exited with %d", got)
				}
			},
		},
	})
}

// A user runs gpuctl with a home of their own.
type user struct {
	t     testing.TB
	home  string
	flags []string
	env   []string
}

func newUser(t testing.TB, flags ...string) *user {
	t.Helper()
	home := t.TempDir()
	return &user{t: t, home: home, flags: flags, env: []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color"}}
}

func (u *user) configure(yaml string) *user {
	u.t.Helper()
	// The lab's nodes have this machine's uptime and disks.
	yaml += "\nfindings: {boot_grace: 1s, full_percent: 101}"
	dir := filepath.Join(u.home, ".config", "gpuctl")
	expect.OK(u.t, errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(yaml), 0o600)))
	return u
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), binary, append(args, u.flags...)...)
	cmd.Env = u.env
	return cmd
}

func (u *user) run(code int, args ...string) (stdout, stderr string) {
	u.t.Helper()
	var out, errs bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); exitCode(err) != code {
		u.t.Fatalf("gpuctl %q: %v; want exit code %d\n%s%s", args, err, code, &out, &errs)
	}
	return out.String(), errs.String()
}

type envelope struct {
	Schema              int
	Time, Cluster, Mode string
	Sources, Items      []map[string]any
}

func (u *user) report(args ...string) (e envelope) {
	u.t.Helper()
	out, _ := u.run(0, append(args, "-o", "json")...)
	expect.OK(u.t, json.Unmarshal([]byte(out), &e))
	return e
}

// Programs rely on these names. Fields may be added, and none may go.
func TestJSONFields(t *testing.T) {
	for command, fields := range map[string]string{
		"status":                  "gpus_total mfu_percent runtime_goodput_percent p50_seconds drain_findings",
		"nodes":                   "name state drain reason gpus_total gpus_allocated health",
		"gpus":                    "node index uuid model jobs util_percent memory_used_bytes power_watts temp_celsius",
		"ports":                   "node device port state rate_gbps tx_bytes_total",
		"jobs":                    "id name user state reason gpus nodes tasks mfu_percent mfu_basis",
		"findings":                "id rule verdict nodes jobs summary",
		"events":                  "time kind subject nodes job summary user source",
		"node gpu0001":            "name health gpus ports mounts findings events kernel_version",
		"doctor":                  "check state detail cost fix",
		"queue":                   "scope name p50_seconds p90_seconds pending_jobs",
		"goodput":                 "scope name runtime_goodput_percent floor_percent lost_gpu_hours",
		"job 87001":               "id name user state reason gpus nodes tasks mfu_percent mfu_basis formula peak_tflops runtime_goodput_percent attempts advice waiting",
		"usage":                   "scope name gpu_hours wasted_gpu_hours energy_kwh cost",
		"goodput --failures size": "gpus failures mttf_seconds best_checkpoint_seconds",
		"goodput --failures node": "node attempts_ended lost_gpu_hours",
		"score":                   "category score ceiling pass fail unknown",
		"score --criteria":        "id result evidence",
	} {
		e := newUser(t, "--demo", "--nodes", "8").report(strings.Fields(command)...)
		expect.Equal(t, []any{e.Schema, e.Mode, e.Cluster, e.Sources[0]["state"], e.Sources[0]["error"]}, []any{1, "demo", "demo", "ok", nil})
		for field := range strings.FieldsSeq(fields) {
			if _, ok := e.Items[0][field]; !ok {
				t.Errorf("%s has no field %s", command, field)
			}
		}
	}
}
