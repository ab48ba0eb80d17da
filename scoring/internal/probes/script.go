package probes

import (
	"slices"
	"strings"

	"gpuctl/cluster"
)

// script returns a probe whose shell code prints facts as lines of key=value. A final line shows that it ran to the end.
// Without that line, a missing fact would prove nothing.
func script(name string, on cluster.Place, text string) cluster.Probe {
	return cluster.Probe{Name: name, On: on, Command: strings.TrimSpace(text) + "\necho end"}
}

// gpuScript is like script, for a probe that opens each node's GPUs.
func gpuScript(name, text string) cluster.Probe {
	p := script(name, cluster.OnNodes, text)
	p.OpensGPUs = true
	return p
}

const loginShell, beginMarker = "bash -lc ", "\nbegin\n"

// loginScript is like script, but runs in a login shell. A first line separates its facts from whatever the profile prints.
func loginScript(name string, on cluster.Place, text string) cluster.Probe {
	return cluster.Probe{Name: name, On: on, Command: loginShell + quote("echo; echo begin\n"+script(name, on, text).Command)}
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// versionsOf returns shell code that prints the version output of each program that is installed. It extends PATH, which is
// short in a non-login session.
func versionsOf(programs string) string {
	return `
PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin:/usr/local/cuda/bin:/usr/local/nvidia/toolkit
for p in ` + programs + `; do
  command -v "$p" >/dev/null && echo "$p=$("$p" --version 2>&1 | tr '\n' ' ' | cut -c-300)"
done`
}

// facts are the values that a script printed under each key, in order.
type facts map[string][]string

// parseFacts returns nil unless the script ran to its end.
func parseFacts(out string) facts {
	if _, after, ok := strings.Cut(out, beginMarker); ok {
		out = after
	}
	f := facts{}
	for line := range strings.Lines(out) {
		if line == "end\n" || line == "end" {
			return f
		}
		if key, value, ok := strings.Cut(line, "="); ok {
			key = strings.TrimSpace(key)
			f[key] = append(f[key], strings.TrimSpace(value))
		}
	}
	return nil
}

func (f facts) has(key string) bool { return f[key] != nil }

func (f facts) lists(key, value string) bool { return slices.Contains(f[key], value) }

func (f facts) first(key string) string {
	if !f.has(key) {
		return ""
	}
	return f[key][0]
}

// words splits a value into exactly n words. The last takes the rest, and missing ones are empty.
func words(value string, n int) []string {
	parts := strings.SplitN(value, " ", n)
	return append(parts, make([]string, n-len(parts))...)
}

// excerpt returns the start of a program's output, on one line.
func excerpt(output string) string {
	const maximum = 120
	output = strings.Join(strings.Fields(output), " ")
	if len(output) > maximum {
		return strings.ToValidUTF8(output[:maximum], "") + "…"
	}
	return output
}
