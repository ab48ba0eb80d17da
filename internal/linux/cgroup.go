// Package linux parses the files of /proc and /sys that both the agent and
// gpuctl's visits read. It does no I/O.
package linux

import (
	"regexp"
	"strings"
)

var jobCgroup = regexp.MustCompile(`/job_(\d+)`)

// JobOf reads a process's cgroup file. A process can be inside a Slurm job
// without the job's id showing, as where cgroups are named by SLUID.
func JobOf(cgroup string) (id string, inside bool) {
	if m := jobCgroup.FindStringSubmatch(cgroup); m != nil {
		return m[1], true
	}
	return "", strings.Contains(cgroup, "slurmstepd")
}
