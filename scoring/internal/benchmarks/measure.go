package benchmarks

// A Measurement is one run of a tool, for the judges of a node's tests.
type Measurement struct {
	Tool  string  // for perftest: the program, such as "ib_write_bw"
	Value float64 // GB/s for nccl-tests; Gb/s or microseconds for perftest
	Size  string  // for nccl-tests: the size of the largest message
	GPUs  int     // for nccl-tests: the number of ranks

	Failure string // a failure that it shows, whatever its value
	Problem string // why it cannot be read
}

// MeasureAllReduce parses the output of one run of all_reduce_perf.
func MeasureAllReduce(text string) Measurement {
	n := readNCCLRun(allReduce, plainText(text))
	m := Measurement{Value: n.value, GPUs: n.gpus, Failure: n.failure, Problem: n.problem}
	switch {
	case len(n.curve) > 0:
		m.Size = formatSize(n.curve[len(n.curve)-1].bytes)
	case m.Problem == "":
		m.Problem = n.irrelevant
	}
	return m
}

// MeasureRail parses the output of perftest's programs.
func MeasureRail(text string) (all []Measurement) {
	for _, n := range readPerftest("", plainText(text)) {
		all = append(all, Measurement{Tool: n.test, Value: n.value, Problem: n.problem})
	}
	return all
}
