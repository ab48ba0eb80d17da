package benchmarks

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"gpuctl/scoring/internal/judge"
)

func coldStartCriterion() criterion {
	return criterion{
		id:   "lifecycle.cold-start",
		rule: coldStartSpeed,
		recipe: `# Set PYTHONS to a python with torch on each storage tier. Only a node's first import is cold.
for python in ${PYTHONS:-python3}; do
  { date -u +%FT%TZ
    srun --nodes=1 sh -c 'echo "hosts: $SLURM_JOB_NODELIST"; exec "$@"' - \
      "$python" -X importtime -c 'import torch; print(torch.__file__)'
  } >"evidence/import-$(printf %s "$python" | tr / _).txt" 2>&1
done`,
		remedy: "Importing PyTorch opens thousands of small files, so check the file system's metadata latency and client caching. " +
			"A squashfs or container image on local disk avoids both.",
	}
}

var (
	importStart = regexp.MustCompile(`(?m)^import time: self \[us\]`)
	importTorch = regexp.MustCompile(`(?m)^import time: +\d+ \| +(\d+) \| torch\n`)
	importPart  = regexp.MustCompile(`(?m)^import time: .*\| +torch\._C$`)
	importPath  = regexp.MustCompile(`(?m)^(/.*)/torch/__init__\.py$`)
)

// readImportTime reads python -X importtime, which prints a line for an import that fails too.
func readImportTime(name, text string) (runs []run) {
	for _, part := range sections(importStart, text) {
		microseconds, ok := number(capture(importTorch, part))
		n := run{value: microseconds / 1e6, subject: cmp.Or(capture(importPath, part), name)}
		n.summary = fmt.Sprintf("import torch took %s s (%s)", formatNumber(n.value), n.subject)
		switch {
		case strings.Contains(part, "Traceback (most recent call last)"):
			n.problem = "the import failed"
		case !ok || !importPart.MatchString(part):
			n.problem = "it shows no complete import of torch"
		}
		runs = append(runs, n)
	}
	return runs
}

func coldStartSpeed(e *evaluation) judge.Outcome {
	const maxSeconds = 5
	tiers := map[string]bool{}
	o := e.combine(e.runs[coldStart], func(n *run) judge.Outcome {
		tiers[n.subject] = true
		return n.verdict(n.value <= maxSeconds, "%s, and the limit is %d s", n.summary, maxSeconds)
	})
	if o.Result == judge.Pass { // the number of tiers is only declared by the site
		o = o.MarkAttested()
	}
	return requireCoverage(o, len(tiers), e.References.StorageTiers, "tier", "storage_tiers")
}
