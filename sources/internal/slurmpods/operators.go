// Package slurmpods describes the operators that run Slurm nodes as pods, and merges the Slurm and Kubernetes views of such a
// cluster. It does no I/O.
package slurmpods

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"gpuctl/cluster"
)

// An Operator is a program that runs slurmd in pods.
type Operator string

// The operators.
const (
	SUNK      Operator = "SUNK"
	Slinky    Operator = "Slinky"
	Soperator Operator = "soperator"
)

// A command is a pattern in a drain reason that makes an operator act.
type command struct {
	operator Operator
	pattern  *regexp.Regexp
	effect   string
}

// commands come from SUNK's "Syncer" page, Slinky's slurmcontrol.go, and soperator's consts/slurm.go and slurm_nodes_controller.go.
var commands = sync.OnceValue(func() []command {
	const (
		own      = "treat the drain as its own, and undo it unless Kubernetes gives a cause"
		reboots  = "reboot the machine once its jobs end"
		replaces = "have the machine replaced once its jobs end, where replacement is enabled"
	)
	return []command{
		{SUNK, regexp.MustCompile(`^k8s:`), own},
		{SUNK, regexp.MustCompile(`sunk:verify-undrain`), "return the node to service after its next health test"},
		{Slinky, regexp.MustCompile(`^slurm-operator: `), own},
		{Soperator, regexp.MustCompile(`Kill task failed`), reboots},
		{Soperator, regexp.MustCompile(`\[compute_maintenance\] node replacement process`), own},
		{Soperator, regexp.MustCompile(`\[compute_maintenance\] node reboot process`), reboots},
		{Soperator, regexp.MustCompile(`\[(node|hardware)_problem\]`), replaces},
		{Soperator, regexp.MustCompile(`\[user_problem\]`), "return the node to service if the reason names one of its checks, and that passes"},
	}
})

// reactionTo returns a sentence that says what the operator would do about a reason, or "" if it would do nothing.
func (o Operator) reactionTo(reason string) string {
	for _, c := range commands() {
		if found := c.pattern.FindString(reason); found != "" && c.operator == o {
			return fmt.Sprintf("%s reads %q in the reason as a command: it will %s", o, strings.TrimSpace(found), c.effect)
		}
	}
	return ""
}

// wrote reports whether a reason is one that the operator sets for a cause in Kubernetes, such as a cordon.
func (o Operator) wrote(reason string) bool {
	return o == SUNK && strings.HasPrefix(reason, "k8s:") || o == Slinky && strings.HasPrefix(reason, "slurm-operator: ")
}

// warning describes how the operator would react to a change to a Slurm node, or undo it. It returns "" if it would not.
func (o Operator) warning(c cluster.Change) string {
	lifts := c.Action == cluster.Undrain || c.Action == cluster.Undo && c.Target.InService()
	switch {
	case lifts && o.wrote(c.Before.Reason):
		return fmt.Sprintf("%s set this drain for a cause in Kubernetes, and will set it again while that lasts; uncordon the machine, or fix the pod", o)
	case lifts:
		return ""
	case c.Action == cluster.Undo:
		return o.reactionTo(c.Target.Reason)
	default:
		return o.reactionTo(c.Reason)
	}
}
