package benchmarks

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/scoring/internal/judge"
)

func storageCriterion() criterion {
	return criterion{
		id:   "storage.io-speed",
		rule: storageSpeed,
		recipe: `# Needs fio on the nodes, and 64 GiB free for each. Use enough NODES, up to 32, to saturate the file system.
scratch=$(mktemp -d "${DATA:?name a directory on the shared file system}/fio.XXXXXX") || exit
SCRATCH=$scratch SIZE=${SIZE:-8g} RUNTIME=${RUNTIME:-60} salloc --nodes="${NODES:-4}" --ntasks-per-node=1 --exclusive sh -c '
  run() {
    srun sh -c "exec fio --output-format=json --output=\"\$SCRATCH/\$SLURM_PROCID.json\" --name=client\$SLURM_PROCID \
      --directory=\"\$SCRATCH\" --size=$SIZE --numjobs=8 --group_reporting --ioengine=libaio --iodepth=32 $*"
  }
  run --rw=read --bs=1m --create_only=1 || exit
  for test in write:1m:1 read:1m:1 randrw:4k:0 randrw:64k:1; do
    rest=${test#*:}
    rm -f "$SCRATCH"/*.json
    run --rw="${test%%:*}" --bs="${rest%:*}" --direct="${rest#*:}" --time_based --runtime="$RUNTIME"
    { echo "hosts: $SLURM_JOB_NODELIST"; cat "$SCRATCH"/*.json; } >"evidence/fio-${test%%:*}-${rest%:*}.json"
  done'
rm -r "$scratch"`,
		remedy: "See whether more clients raise the total. If they do not, check the mount's options and striping, " +
			"and that its traffic takes the fast network.",
	}
}

const (
	sequentialRead  = "sequential read"
	sequentialWrite = "sequential write"
	smallRandom     = "4 KiB random I/O"
	largeRandom     = "64 KiB direct random I/O"
)

// scratchFolder is the part of a path that differs each time the recipe is run.
var scratchFolder = regexp.MustCompile(`/fio\.\w{6}$`)

// fioRuns sums the jobs that ran at the same time.
func fioRuns(jobs []fioJob) (runs []run) {
	type sum struct {
		run
		job     fioJob
		seconds float64
		clients map[string]bool
	}
	var sums []*sum
	for _, j := range jobs {
		reads := strings.HasSuffix(cmp.Or(j.options["rw"], "read"), "read")
		for k, flow := range []fioFlow{j.read, j.write} {
			if flow.Milliseconds <= 0 && (!j.failed || reads != (k == 0)) {
				continue
			}
			test := fioTest(j.options, [...]string{sequentialRead, sequentialWrite}[k])
			seconds := flow.Milliseconds / 1000
			place := cmp.Or(j.options["directory"], j.options["filename"])
			i := slices.IndexFunc(sums, func(s *sum) bool {
				return s.test == test && s.place == place && s.job.group == j.group && s.job.options["direct"] == j.options["direct"] &&
					s.at.Sub(j.at).Abs() <= time.Second+time.Duration(seconds/10)*time.Second
			})
			if i < 0 {
				i = len(sums)
				sums = append(sums, &sum{run{at: j.at, test: test, place: place}, j, seconds, map[string]bool{}})
			}
			s := sums[i]
			s.value += flow.KiBPerSecond * kib / 1e9
			s.seconds = min(s.seconds, seconds)
			s.clients[j.client] = true
			if j.host != "" && !address.MatchString(j.host) { // skip IP addresses, because gpuctl does not know all of a node's
				s.hosts = append(s.hosts, j.host)
			}
			if j.failed {
				s.failure = "fio had I/O errors"
			}
		}
	}
	for _, s := range sums {
		n, direct := s.run, s.job.options["direct"]
		n.nodes = len(s.clients)
		n.subject = fmt.Sprintln(n.test, n.nodes, scratchFolder.ReplaceAllString(n.place, ""))
		n.summary = fmt.Sprintf("%s %s GB/s from %s", cmp.Or(n.test, "I/O"), formatNumber(n.value), textfmt.Count(n.nodes, "client"))
		if n.place != "" {
			n.summary += " in " + n.place
		}
		switch {
		case n.test == "" || s.job.options["ioengine"] == "null":
			n.irrelevant = n.summary + ", in a pattern that is not shown or not asked for"
		case s.seconds < 10:
			n.irrelevant = n.summary + ", for under 10 seconds"
		case n.test == smallRandom:
		case direct == "0":
			n.irrelevant = n.summary + ", through the page cache; set direct=1"
		case direct != "1":
			n.passUnproven = "fio's text does not rule out the page cache; use --output-format=json"
		}
		if rw := s.job.options["rw"]; rw == "rw" || rw == "readwrite" {
			n.failUnproven = "reads and writes competed"
		} else if n.nodes == 1 {
			n.failUnproven = "one client seldom saturates a shared file system"
		}
		runs = append(runs, n)
	}
	return runs
}

// fioTest returns which of the criterion's tests a job is, or "". sequential is the sequential test for the job's direction.
func fioTest(options map[string]string, sequential string) string {
	random := strings.HasPrefix(cmp.Or(options["rw"], options["readwrite"]), "rand")
	bytes := fioBytes(cmp.Or(options["bs"], "4k"))
	switch {
	case !random && bytes >= mib:
		return sequential
	case random && bytes == 4*kib:
		return smallRandom
	case random && bytes == 64*kib:
		return largeRandom
	}
	return ""
}

func storageSpeed(e *evaluation) judge.Outcome {
	most := map[string]int{}
	runs := amended(e.runs[storage], func(n *run) {
		// fio spreads its files over such a list
		data := e.Profile.DataPath
		places := strings.Split(n.place, ":")
		switch {
		case data != "" && slices.ContainsFunc(places, func(p string) bool { return !path.IsAbs(p) }):
			n.irrelevant = n.summary + ", which is not shown to be under profile.data_path; give fio an absolute --directory"
		case data != "" && slices.ContainsFunc(places, func(p string) bool { return !within(p, data) }):
			n.irrelevant = n.summary + ", which is outside profile.data_path"
		default:
			most[n.test] = max(most[n.test], n.nodes)
		}
	})
	runs = amended(runs, func(n *run) {
		if n.nodes < most[n.test] {
			n.irrelevant = n.summary + ", and another run had more" // the references are for the whole file system
		}
	})
	return e.combine(runs, func(n *run) judge.Outcome {
		switch n.test {
		case sequentialRead:
			return n.against(e.References.ReadGBps, "storage_read_gb_per_second")
		case sequentialWrite:
			return n.against(e.References.WriteGBps, "storage_write_gb_per_second")
		default:
			return n.verdict(true, "%s", n.summary) // there is no reference for random I/O
		}
	}, sequentialRead, sequentialWrite, smallRandom, largeRandom)
}

func within(place, folder string) bool {
	return strings.HasPrefix(path.Clean(place)+"/", strings.TrimSuffix(path.Clean(folder), "/")+"/")
}
