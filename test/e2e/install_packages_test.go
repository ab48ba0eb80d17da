//go:build linux && amd64

package e2e

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gpuctl/formats/stream"
	"gpuctl/test/expect"
	"gpuctl/test/lab"
)

func testPackages(t *testing.T, l *lab.Lab, c clone) {
	c.run(t, "scripts/release", "--quick")
	root := t.TempDir()
	read := func(name string) string {
		t.Helper()
		text, err := os.ReadFile(filepath.Join(root, name))
		expect.OK(t, err)
		return string(text)
	}

	for _, p := range []struct{ name, unit, depends string }{
		{"gpuctl", "gpuctl-serve.service", ""},
		{"gpuctl-agent", "gpuctl-agent.service", "libc6 (>= 2.17)"},
	} {
		deb := c.path("dist/" + p.name + "_0.0.0~" + c.commit(t) + "_amd64.deb")
		c.run(t, "dpkg-deb", "--extract", deb, root)
		expect.Equal(t, c.run(t, "dpkg-deb", "--field", deb, "Depends"), p.depends)

		unit := read("usr/lib/systemd/system/" + p.unit)
		expect.Contains(t, unit, "ExecStart=/usr/bin/"+p.name+" ")
		_, manual, _ := strings.Cut(unit, "Documentation=file://")
		manual, _, _ = strings.Cut(manual, "\n")
		expect.Contains(t, read(manual), p.unit)

		archive := t.TempDir()
		c.run(t, "tar", "--extract", "--strip-components=1", "--directory", archive,
			"--file", "dist/"+p.name+"_0.0.0-"+c.commit(t)+"_linux_amd64.tar.gz")
		expectOnlyTheManual(t, c, archive)
		expectOnlyTheManual(t, c, filepath.Join(root, "usr/share/doc", p.name))

		licences := "usr/share/licenses/" + p.name
		expect.Contains(t, read(licences+"/LICENSE"), "Apache License")
		expect.Contains(t, read(licences+"/NOTICE"), "THIRD-PARTY")
		info, err := buildinfo.ReadFile(filepath.Join(root, "usr/bin", p.name))
		expect.OK(t, err)
		texts := read(licences + "/THIRD-PARTY")
		for _, module := range info.Deps {
			if !strings.Contains(texts, "\n======== "+module.Path+"/") {
				t.Errorf("%s has no licence of %s", p.name, module.Path)
			}
		}
	}
	expect.Contains(t, read("usr/share/licenses/gpuctl-agent/THIRD-PARTY"), "U.S. Government End Users Notice")
	expect.Contains(t, read("usr/share/bash-completion/completions/gpuctl"), "bash completion")
	expect.Contains(t, read("usr/share/zsh/vendor-completions/_gpuctl"), "#compdef gpuctl")
	expect.Contains(t, read("usr/share/fish/vendor_completions.d/gpuctl.fish"), "complete -c gpuctl")
	expect.Contains(t, read("usr/share/gpuctl/alerts.yaml"), "alert:")
	expect.Contains(t, read("usr/share/gpuctl/gpuctl-serve-act.conf"), "serve --act")
	expect.Contains(t, read("usr/share/gpuctl/dashboard.json"), `"panels"`)

	bin := filepath.Join(root, "usr/bin")
	expect.Equal(t, dynamicEntries(t, bin+"/gpuctl", elf.DT_NEEDED), nil)
	expect.Equal(t, dynamicEntries(t, bin+"/gpuctl-agent", elf.DT_RPATH, elf.DT_RUNPATH), nil)
	expectVersion(t, bin, "v0.0.0-"+c.commit(t))
	expectItWorks(t, l, bin)
	expectItRunsOnTheOldestGlibc(t, c, bin+"/gpuctl-agent")
}

// expectOnlyTheManual checks that dir has every file of the manual, and no other Markdown or Go file.
// The tests in the docs folder check the manual's links.
func expectOnlyTheManual(t *testing.T, c clone, dir string) {
	t.Helper()
	shipped := strings.Fields(c.run(t, "find", dir, "-type", "f", "-printf", "%P\n"))
	manual := strings.Fields(c.run(t, "find", "build/manual", "-type", "f", "-printf", "%P\n"))
	shipped = slices.DeleteFunc(shipped, func(name string) bool {
		return !slices.Contains(manual, name) && filepath.Ext(name) != ".md" && filepath.Ext(name) != ".go"
	})
	slices.Sort(shipped)
	slices.Sort(manual)
	expect.Equal(t, shipped, manual)
}

// dynamicEntries returns the entries with the given tags from a program's dynamic section.
func dynamicEntries(t *testing.T, program string, tags ...elf.DynTag) (values []string) {
	t.Helper()
	f, err := elf.Open(program)
	expect.OK(t, err)
	defer f.Close()
	for _, tag := range tags {
		entries, err := f.DynString(tag)
		expect.OK(t, err)
		values = append(values, entries...)
	}
	return values
}

// The compiler comes with a real glibc 2.17, whose loader refuses a program that needs a newer glibc.
func expectItRunsOnTheOldestGlibc(t *testing.T, c clone, agent string) {
	t.Helper()
	path := t.TempDir()
	expect.OK(t, os.Symlink(c.path("bin/compilers/bin/x86_64-conda-linux-gnu-gcc"), filepath.Join(path, "cc")))
	t.Setenv("PATH", path+":"+os.Getenv("PATH"))
	nvml := lab.BuildNVML(t, t.TempDir())
	expect.OK(t, nvml.SetGPUs(lab.Eight(lab.BusyGPU(47, 1755))))

	glibc := c.path("bin/compilers/x86_64-conda-linux-gnu/sysroot/lib64")
	sample, err := stream.Parse(c.run(t, glibc+"/ld-2.17.so", "--library-path", glibc, agent, "--library", nvml.Library, "--count", "1"))
	expect.OK(t, err)
	expect.Equal(t, len(sample.GPUs), 8)
	expect.Near(t, sample.GPUs[7].Readings["power_watts"], 640)
}
