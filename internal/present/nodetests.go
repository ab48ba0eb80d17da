package present

import (
	"gpuctl/cluster"
	"gpuctl/internal/present/table"
)

// TestResults returns the columns of the results of a node's tests.
func TestResults() []table.Column[cluster.TestResult] {
	type row = cluster.TestResult
	tones := map[cluster.TestVerdict]table.Tone{cluster.TestPass: table.Good, cluster.TestFail: table.Broken, cluster.TestUnknown: table.Warning}
	return []table.Column[row]{
		{
			Key: "node", Doc: table.Text.Doc("the node's name"),
			Title: "NODE",
			Get:   func(r row) table.Value { return table.TextValue(r.Node) },
		},
		{
			Key:   "test",
			Doc:   table.Text.Doc("`health`, `dcgmi`, `nccl-tests`, `gpu-burn`, `ib_write_bw`, `pairs`, a site's own test, or `tests` for all of them"),
			Title: "TEST",
			Get:   func(r row) table.Value { return table.TextValue(r.Test) },
		},
		{
			Key: "result", Doc: table.Text.Doc("`pass`, `fail` or `unknown`"),
			Title: "RESULT",
			Get:   func(r row) table.Value { return table.TextValue(string(r.Verdict)).WithTone(tones[r.Verdict]) },
		},
		{
			Key: "value", Doc: table.Number.Doc("the speed that was measured"),
			Title: "VALUE",
			Get:   func(r row) table.Value { return table.NumberValue(r.Value).If(r.Unit != "") },
			Show:  func(r row) string { return testSpeed(r.Value, r.Unit, r.Unit != "") },
		},
		{
			Key: "expected", Doc: table.Number.Doc("the speed that it was compared with"),
			Title: "EXPECTED",
			Get:   func(r row) table.Value { return table.NumberValue(r.Expected).If(r.Expected > 0) },
			Show:  func(r row) string { return testSpeed(r.Expected, r.Unit+" ("+r.ExpectedFrom+")", r.Expected > 0) },
		},
		{
			Key: "unit", Doc: table.Text.Doc("the unit of `value` and `expected`: `GB/s`, `Gb/s` or `TFLOP/s`"),
			Get: func(r row) table.Value { return table.OptionalText(r.Unit) },
		},
		{
			Key: "expected_from", Doc: table.Text.Doc("where the expected speed comes from"),
			Get: func(r row) table.Value { return table.OptionalText(r.ExpectedFrom) },
		},
		{
			Key: "peer", Doc: table.Text.Doc("the other node of a pair"),
			Get: func(r row) table.Value { return table.OptionalText(r.Peer) },
		},
		{
			Key: "time", Doc: table.Time.Doc("when the test ended"),
			Get: func(r row) table.Value { return table.TimeValue(r.At) },
		},
		{
			Key: "detail", Doc: table.Text.Doc("why it did not pass, or what it measured"),
			Title: "DETAIL", Flexible: true,
			Get: func(r row) table.Value { return table.OptionalText(r.Detail) },
		},
	}
}

func testSpeed(value float64, unit string, known bool) string {
	if !known {
		return ""
	}
	return fixed(value, 1) + " " + unit
}
