package benchmarks

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The format is that of src/perftest_parameters.h in https://github.com/linux-rdma/perftest.
var (
	perftestStart   = regexp.MustCompile(`RDMA_(Write|Read) (.*)Test`)
	perftestDevice  = regexp.MustCompile(`Device +: (\S+)`)
	perftestAddress = regexp.MustCompile(`(local|remote) address: LID (\w+) .*(?:\n GID: (\S+))?`)
	perftestTable   = regexp.MustCompile(`(?s)\n #bytes ([^\n]*)\n(.*?)-{40,}\n`)
	perftestColumn  = regexp.MustCompile(`#\w+|(?:BW |[\d.]+% )?\w+\[[^\]]+\]`)
)

const (
	writeBandwidth = "ib_write_bw"
	readBandwidth  = "ib_read_bw"
	writeLatency   = "ib_write_lat"
)

func readPerftest(_, text string) (runs []run) {
	for _, part := range sections(perftestStart, text) {
		runs = append(runs, readPerftestRun(part))
	}
	return runs
}

func readPerftestRun(text string) run {
	title := perftestStart.FindStringSubmatch(text)
	n := run{test: "ib_" + strings.ToLower(title[1]) + "_bw", place: capture(perftestDevice, text)}
	latency := strings.Contains(title[2], "Latency")
	if latency {
		n.test = strings.TrimSuffix(n.test, "bw") + "lat"
	}
	ends := map[string]string{}
	for _, m := range perftestAddress.FindAllStringSubmatch(text, -1) {
		ends[m[1]] = m[2] + m[3]
	}
	n.subject = fmt.Sprintln(n.test, n.place, min(ends["local"], ends["remote"]), max(ends["local"], ends["remote"]))

	table := perftestTable.FindStringSubmatch(text)
	if table == nil || n.place == "" {
		n.flaw = "the run did not finish"
		return n
	}
	bytes, value, ok := perftestFigure(table[1], table[2], latency)
	if n.value = value; strings.Contains(title[2], "Bidirectional") {
		n.value /= 2 // it is the sum of both directions
	}
	if n.says = fmt.Sprintf("%s %s %s Gb/s", n.place, n.test, figure(n.value)); latency {
		n.says = fmt.Sprintf("%s %s %s µs", n.place, n.test, figure(n.value))
	}
	switch {
	case !ok:
		n.flaw = "its table cannot be read"
	case ends["local"] != "" && ends["local"] == ends["remote"]:
		n.unfit = n.says + ", from a port to itself"
	case strings.Contains(text, "Dual-port       : ON"):
		n.unfit = n.says + ", over two ports at once"
	case latency && (n.test != writeLatency || bytes > 4*kib):
		n.unfit = n.says + ", which is not the latency of a small write"
	case !latency && bytes < 64*kib:
		n.unfit = n.says + " at " + size(bytes) + ", a message too small to fill the link"
	}
	return n
}

// perftestFigure returns the mean Gb/s of the largest message, or the typical microseconds of the smallest.
func perftestFigure(heading, body string, latency bool) (bytes, value float64, ok bool) {
	columns := append([]string{"#bytes"}, perftestColumn.FindAllString(heading, -1)...)
	find := func(prefix string) int {
		return max(0, slices.IndexFunc(columns, func(c string) bool { return strings.HasPrefix(c, prefix) }))
	}
	column, scale := cmp.Or(find("BW average[Gb/sec]"), find("t_typical[usec]"), find("t_avg[usec]")), 1.0
	if column == 0 {
		// What older versions call MB is 2^20 bytes too.
		column, scale = cmp.Or(find("BW average[MiB/sec]"), find("BW average[MB/sec]")), 8*mib/1e9
	}
	for line := range strings.Lines(body) {
		cells := strings.Fields(line)
		if len(cells) == 0 || strings.Contains(line, "CPU ") { // a warning about its frequency
			continue
		}
		if column == 0 || len(cells) < len(columns) {
			return 0, 0, false
		}
		b, isSize := number(cells[0])
		v, isFigure := number(cells[column])
		if !isSize || !isFigure {
			return 0, 0, false
		}
		if !ok || (b < bytes) == latency {
			bytes, value, ok = b, v*scale, true
		}
	}
	return bytes, value, ok
}
