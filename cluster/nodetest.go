package cluster

import (
	"cmp"
	"time"
)

// A TestLevel says how thorough a node's tests are.
type TestLevel string

// The levels.
const (
	QuickTests TestLevel = "quick"
	FullTests  TestLevel = "full"
)

// These are the names of the built-in tests. The command of a [TestTask] that runs a tool has the name of its test.
const (
	HealthTest = "health"      // a fresh reading of the node
	DiagTest   = "dcgmi"       // dcgmi diag -j
	NCCLTest   = "nccl-tests"  // all_reduce_perf on all the node's GPUs
	BurnTest   = "gpu-burn"    // gpu_burn
	RailTest   = "ib_write_bw" // each rail to itself; the output of each begins with a line "rail DEVICE GBPS"
	PairTest   = "pairs"       // each rail to another node's; the client's output is like that of RailTest
	AllTests   = "tests"       // the result that says why the tests did not run, or did not finish
)

// InstalledOutput names the first command of a [TestTask]. It prints the name of each built-in test whose tool is installed.
const InstalledOutput = "installed"

// TestDeclined is the exit code of a test that did not run, for example because a process is using the GPUs.
// It is EX_TEMPFAIL of sysexits.h.
const TestDeclined = 75

// A TestPlan says which tests a task runs.
type TestPlan struct {
	Level TestLevel
	Site  []SiteTest
	Pair  *TestPair // if set, the task runs only its end of the PairTest
}

// Limit returns the longest time that the tests may take together.
func (p TestPlan) Limit() time.Duration {
	limit := 25 * time.Minute
	switch {
	case p.Pair != nil:
		return 10 * time.Minute
	case p.Level == FullTests:
		limit = 2 * time.Hour
	}
	for _, t := range p.Site {
		limit += t.Limit()
	}
	return limit
}

// A TestPair names the two nodes of a [PairTest].
type TestPair struct {
	Server, Client string
	ServerAddr     string // used if the client cannot resolve the server's name
}

// A SiteTest is a test from the config. It passes if its command exits with 0.
type SiteTest struct {
	Name    string // only letters, digits, hyphens and underscores
	Command string
	Timeout time.Duration // 0 for the default
}

// Limit returns the longest time that the test may take.
func (t SiteTest) Limit() time.Duration { return cmp.Or(t.Timeout, 10*time.Minute) }

// A TestRun is a test task that is over.
type TestRun struct {
	Task   Task
	Status TaskStatus
	At     time.Time // when it was seen to be over
}

// A TestVerdict is the outcome of a test.
type TestVerdict string

// The verdicts.
const (
	TestPass    TestVerdict = "pass"
	TestFail    TestVerdict = "fail"
	TestUnknown TestVerdict = "unknown" // the test was skipped, was cut short, or its output could not be read
)

// A TestResult is the outcome of one test on one node. The history store holds its JSON, so the names in the tags never change.
type TestResult struct {
	Node    string      `json:"node"`
	Test    string      `json:"test"`
	At      time.Time   `json:"at"`
	Verdict TestVerdict `json:"verdict"`
	Detail  string      `json:"detail"` // why it did not pass, or what it measured

	Value        float64 `json:"value,omitempty"` // a speed; 0 if none was measured
	Unit         string  `json:"unit,omitempty"`
	Expected     float64 `json:"expected,omitempty"`      // the speed that Value was compared with; 0 if none is known
	ExpectedFrom string  `json:"expected_from,omitempty"` // where Expected comes from
	Setup        string  `json:"setup,omitempty"`         // the hardware and the options; only speeds of one setup are compared

	// These are for PairTest.
	Peer  string      `json:"peer,omitempty"` // the other node
	Rails []RailSpeed `json:"rails,omitempty"`
}

// A RailSpeed is what perftest measured on one rail. A figure that was not measured is 0.
type RailSpeed struct {
	Device              string  `json:"device"`
	WriteGbps           float64 `json:"write_gbps"`
	ReadGbps            float64 `json:"read_gbps,omitempty"`
	LatencyMicroseconds float64 `json:"latency_microseconds,omitempty"`
}

// WorstResult returns the first result that failed, or else the first that is unknown. It returns nil if all passed.
func WorstResult(results []TestResult) (worst *TestResult) {
	for i := range results {
		switch r := &results[i]; {
		case r.Verdict == TestFail:
			return r
		case r.Verdict != TestPass && worst == nil:
			worst = r
		}
	}
	return worst
}
