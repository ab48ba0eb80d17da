package cluster

// A RunOutcome says how a command on a node ended.
type RunOutcome string

// The outcomes of a command on a node.
const (
	RunSucceeded   RunOutcome = "ok"
	RunFailed      RunOutcome = "failed"      // it exited with a status other than 0
	RunTimedOut    RunOutcome = "timed-out"   // it was killed at its time limit
	RunUnreachable RunOutcome = "unreachable" // the login failed, or the node sent nothing
	RunUnknown     RunOutcome = "unknown"     // it may have started, but its exit status never arrived
	RunNotStarted  RunOutcome = "not-started" // the user stopped the action first
)

// A CommandRun is the result of one command on one node.
type CommandRun struct {
	Outcome   RunOutcome
	ExitCode  int    // valid only if Exited reports true
	Output    string // standard output and standard error together
	Truncated bool   // the command printed more than Output has
}

// Exited reports whether the command ran to its end, and so has an exit status.
func (r CommandRun) Exited() bool { return r.Outcome == RunSucceeded || r.Outcome == RunFailed }
