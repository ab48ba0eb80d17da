package cluster

import "time"

// A Task is a script that tests or changes one node. It runs detached, so it outlives the gpuctl that started it.
type Task struct {
	ID    string // A node runs each ID at most once. It has only letters, digits and hyphens.
	Kind  TaskKind
	Node  string
	Limit time.Duration // The task is ended after this time.

	// Job is set if the task runs in a job that has the node to itself. Otherwise the task runs over SSH.
	Job *TaskJob

	GPUs    []string // for ResetTask: the UUIDs of the GPUs
	Command string   // for CommandTask: shell code
	Tests   TestPlan // for TestTask
}

// A TaskKind says what a task does.
type TaskKind string

// The kinds of task.
const (
	CollectTask TaskKind = "collect" // gathers the evidence of a fault
	ResetTask   TaskKind = "reset"   // resets GPUs
	CommandTask TaskKind = "run"     // runs the user's command
	TestTask    TaskKind = "test"    // runs the node's tests
)

// A TaskJob says what a task's job asks the scheduler for.
type TaskJob struct {
	Partitions []string
	GPUs       int
}

// A TaskState says how far a task has come.
type TaskState uint8

// The states of a task.
const (
	TaskAbsent      TaskState = iota // the node has no record of it
	TaskRunning                      // it has started, and has not ended
	TaskEnded                        // it ran to its end or to its time limit
	TaskInterrupted                  // it was killed, for example by a reboot
)

// A TaskStatus is what a node says about a task. Only a task that has ended or was interrupted has output.
type TaskStatus struct {
	State   TaskState
	Outputs []CommandOutput // the commands that finished, in the order in which they ran
	Log     string          // the end of what the user's command, the reset or the scheduler printed
}

// Output returns the output of the named command, or nil if that command did not finish.
func (s TaskStatus) Output(name string) *CommandOutput {
	for i := range s.Outputs {
		if s.Outputs[i].Name == name {
			return &s.Outputs[i]
		}
	}
	return nil
}

// A CommandOutput is what one command of a task printed.
type CommandOutput struct {
	Name           string
	Stdout, Stderr string
	Code           int
}

// These are the names of the commands of a CollectTask. The one command of a ResetTask or a CommandTask has the name of its kind.
const (
	KernelLogOutput = "kernel-log"
	GPUQueryOutput  = "nvidia-smi"
	BugReportOutput = "bug-report" // a gzip file in base64
	PortsOutput     = "ports"
	FabricOutput    = "ibnetdiscover"
)

// An Inspection says what a login on a node can do there.
type Inspection struct {
	BootID string   // changes with each boot; empty if it could not be read
	Tests  []string // the names of the built-in tests that are installed
	Rights []Right
}

// A Right says whether the login may run a command that needs root.
type Right struct {
	Name               string
	Installed, Allowed bool
}

// These are the names of the rights.
const (
	ResetRight       = "reset a GPU"
	PersistenceRight = "turn persistence mode off for a reset"
	KernelLogRight   = "read the kernel log"
	BugReportRight   = "run nvidia-bug-report.sh"
	FabricRight      = "run ibnetdiscover"
)

// Allows reports whether the command of the named right is installed, and the login may run it.
func (i Inspection) Allows(name string) bool {
	for _, r := range i.Rights {
		if r.Name == name {
			return r.Installed && r.Allowed
		}
	}
	return false
}
