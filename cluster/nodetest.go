package cluster

import "time"

// A TestLevel says how thorough a node's tests are.
type TestLevel string

// The levels.
const (
	QuickTests TestLevel = "quick"
	FullTests  TestLevel = "full"
)

// A TestPlan says which tests a task runs.
type TestPlan struct {
	Level TestLevel
	Site  []SiteTest
}

// Limit returns the longest time that the tests may take together.
func (p TestPlan) Limit() time.Duration {
	if p.Level == FullTests {
		return 2 * time.Hour
	}
	return 15 * time.Minute
}

// A SiteTest is a test from the config.
type SiteTest struct {
	Name, Command string
}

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

// HealthTest is the name of the test that reads the node's health.
const HealthTest = "health"

// A TestResult is the outcome of one test on one node.
type TestResult struct {
	Node, Test string
	At         time.Time
	Verdict    TestVerdict
	Detail     string // why it did not pass, or what it measured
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
