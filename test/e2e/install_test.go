//go:build linux && amd64

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

// A clone is a git clone of the current working tree, with one commit and no tags.
type clone struct{ dir string }

func newClone(t *testing.T) clone {
	t.Helper()
	checkout, err := filepath.Abs("../..")
	expect.OK(t, err)
	origin, c := clone{t.TempDir()}, clone{t.TempDir()}
	origin.run(t, "git", "init")
	origin.run(t, "git", "--work-tree", checkout, "add", "--all")
	origin.run(t, "git", "commit", "--message", "The working tree")
	c.run(t, "git", "clone", "file://"+origin.dir, ".")

	// The tools that the scripts install are shared with the checkout.
	tools := filepath.Join(checkout, "bin")
	expect.OK(t, os.MkdirAll(tools, 0o755))
	expect.OK(t, os.Symlink(tools, c.path("bin")))
	return c
}

func (c clone) path(name string) string { return filepath.Join(c.dir, name) }

// try runs a command in the clone, with git's and Go's defaults in place of this machine's settings.
func (c clone) try(t *testing.T, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = c.dir
	cmd.Env = append(cmd.Environ(), "GOFLAGS=-buildvcs=auto", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "TZ=UTC",
		"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.invalid")
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (c clone) run(t *testing.T, args ...string) string {
	t.Helper()
	out, err := c.try(t, args...)
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
	return out
}

// commit returns HEAD's time and hash, formatted as in a Go pseudo-version.
func (c clone) commit(t *testing.T) string {
	t.Helper()
	return c.run(t, "git", "log", "-1", "--abbrev=12", "--date=format-local:%Y%m%d%H%M%S", "--format=%cd-%h")
}

// goInstall installs both programs, and returns their folder.
func (c clone) goInstall(t *testing.T) string {
	t.Helper()
	bin := t.TempDir()
	c.run(t, "env", "GOBIN="+bin, "go", "install", "./cmd/gpuctl", "./cmd/gpuctl-agent")
	return bin
}

// The steps share one clone, because each new clone would compile gpuctl again.
func TestInstalling(t *testing.T) {
	l := lab.Start(t)
	c := newClone(t)

	t.Run("with go install", func(t *testing.T) {
		bin := c.goInstall(t)
		expectVersion(t, bin, "v0.0.0-"+c.commit(t))
		expectItWorks(t, l, bin)
	})
	t.Run("from the packages", func(t *testing.T) { testPackages(t, l, c) })
	t.Run("at a tag", func(t *testing.T) {
		c.run(t, "git", "commit", "--allow-empty", "--message", "A release")
		c.run(t, "git", "tag", "v1.2.3")
		expectVersion(t, c.goInstall(t), "v1.2.3")
	})
	t.Run("with changes", func(t *testing.T) {
		expect.OK(t, os.WriteFile(c.path("README.md"), nil, 0o644))
		expectVersion(t, c.goInstall(t), "v1.2.3+dirty")
	})
	t.Run("past a tag", func(t *testing.T) {
		c.run(t, "git", "commit", "--all", "--message", "A change")
		expectVersion(t, c.goInstall(t), "v1.2.4-0."+c.commit(t))
	})
	t.Run("without git", func(t *testing.T) {
		expect.OK(t, os.RemoveAll(c.path(".git")))
		expectVersion(t, c.goInstall(t), "(devel)")
		output, err := c.try(t, "scripts/release", "--quick")
		expect.Fails(t, err)
		expect.Contains(t, output, "no commit to take the version from")
	})
	t.Run("with a library whose licence is not allowed", func(t *testing.T) { testForbiddenLicence(t, c) })
}

// newcomer returns a user who has an empty home, works outside the checkout, and has only ssh on the PATH.
func newcomer(t *testing.T, program string, flags ...string) *user {
	t.Helper()
	ssh, err := exec.LookPath("ssh")
	expect.OK(t, err)
	path := t.TempDir()
	expect.OK(t, os.Symlink(ssh, filepath.Join(path, "ssh")))
	t.Chdir(t.TempDir())

	u := newUser(t, flags...)
	u.program = program
	u.env = append(u.env, "PATH="+path)
	return u
}

func expectVersion(t *testing.T, bin, want string) {
	t.Helper()
	for _, command := range []string{"gpuctl version", "gpuctl --version", "gpuctl-agent --version"} {
		program, arg, _ := strings.Cut(command, " ")
		got, _ := newcomer(t, filepath.Join(bin, program)).run(0, arg)
		expect.Equal(t, got, fmt.Sprintf("%s version %s %s linux/amd64\n", program, want, runtime.Version()))
	}
}

func expectItWorks(t *testing.T, l *lab.Lab, bin string) {
	t.Helper()
	gpuctl := filepath.Join(bin, "gpuctl")
	term := newcomer(t, gpuctl).open("demo", "--speed", "10", "--nodes", "16")
	term.await(`> ✖ critical gpu\d+ GPU \d fell off`)
	expect.OK(t, term.press("q").cmd.Wait())

	nodes := newcomer(t, gpuctl, "--ssh", "root@login", "--ssh-config", l.SSHConfig).report("nodes")
	expect.Equal(t, column(nodes, "name"), []any{"gpu0001", "gpu0002", "gpu0003", "gpu0004"})
	expect.Equal(t, column(nodes, "temp_celsius"), slices.Repeat([]any{31.0}, 4))
}

// The library is linked on only one platform, which is not the one that runs the test.
func testForbiddenLicence(t *testing.T, c clone) {
	gpl, err := os.ReadFile("/usr/share/common-licenses/GPL-3")
	expect.OK(t, err)
	expect.OK(t, os.Mkdir(c.path("library"), 0o755))
	for name, text := range map[string]string{
		"library/go.mod":                     "module example.invalid/library",
		"library/library.go":                 "package library",
		"library/LICENSE":                    string(gpl),
		"cmd/gpuctl/library_darwin_amd64.go": `package main; import _ "example.invalid/library"`,
	} {
		expect.OK(t, os.WriteFile(c.path(name), []byte(text), 0o644))
	}
	c.run(t, "go", "mod", "edit", "-require=example.invalid/library@v1.0.0", "-replace=example.invalid/library=./library")

	output, err := c.try(t, "scripts/licences")
	expect.Fails(t, err)
	expect.Contains(t, output, "GPL-3.0", "example.invalid/library", "darwin/amd64")
}
