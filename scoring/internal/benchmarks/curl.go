package benchmarks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"gpuctl/scoring/internal/judge"
)

func downloadCriterion() criterion {
	return criterion{
		id: "lifecycle.download-speed",
		rule: func(t *evaluation) judge.Outcome {
			const minGbps = 3.4
			return t.combine(t.runs[download], func(n *run) judge.Outcome {
				return n.verdict(n.value >= minGbps, "%s, and a pass needs %g", n.summary, minGbps)
			})
		},
		recipe: `# Needs curl 7.75 or later. Set URL to any file of 1 GB or more.
{ date -u +%FT%TZ
  srun --nodes=1 sh -c 'echo "hosts: $SLURM_JOB_NODELIST"; exec "$@"' - \
    curl -sSL --max-time 300 -o /dev/null -w '%{json}\n' \
    "${URL:-https://huggingface.co/Qwen/Qwen2.5-7B/resolve/main/model-00001-of-00004.safetensors}"
} >evidence/download.txt 2>&1`,
		remedy: "Look for a proxy, NAT gateway or rate limit between the nodes and the internet, and try another server. " +
			"A mirror on site helps with models and images.",
	}
}

// Only a URL's host is shown, because the rest may hold a token.
var urlHost = regexp.MustCompile(`(?i)^https?://(?:[^/?#]*@)?([^/?#]+)`)

// readCurl reads what --write-out '%{json}' prints.
func readCurl(_, text string) (runs []run) {
	for _, part := range sections(jsonStart, text) {
		var c struct {
			Bytes     *float64 `json:"size_download"`
			Seconds   float64  `json:"time_total"`
			Status    int      `json:"http_code"`
			Exit      *int     `json:"exitcode"`
			Address   string   `json:"remote_ip"`
			URL       string   `json:"url"`
			Effective string   `json:"url_effective"`
		}
		// Some versions write the status of a failed transfer as 000, which is not JSON.
		part = strings.ReplaceAll(part, `":000,`, `":0,`)
		if json.NewDecoder(strings.NewReader(part)).Decode(&c) != nil || c.Bytes == nil || c.Exit == nil || c.Seconds <= 0 {
			return unreadable("its JSON is cut short or malformed, or from a curl older than 7.75")
		}
		n := run{subject: capture(urlHost, cmp.Or(c.URL, c.Effective)), value: *c.Bytes * 8 / 1e9 / c.Seconds}
		n.summary = fmt.Sprintf("%s from %s at %s Gbit/s", formatSize(*c.Bytes), n.subject, formatNumber(n.value))
		const timedOut = 28
		long := c.Seconds >= 60 && *c.Bytes > 0 // long enough to show a rate, even if it did not finish
		switch {
		case *c.Exit != 0 && (*c.Exit != timedOut || !long):
			n.problem = fmt.Sprintf("the download failed: curl's exit status was %d", *c.Exit)
		case n.subject == "":
			n.irrelevant = "it is not a download over HTTP"
		case c.Status != 200 && c.Status != 206:
			n.problem = fmt.Sprintf("the download failed: the HTTP status was %d", c.Status)
		case *c.Bytes < 1e9 && !long:
			n.irrelevant = n.summary + ", and under 1 GB is too little to show a rate"
		case strings.HasPrefix(c.Address, "127.") || c.Address == "::1":
			n.passUnproven = "it came from the node itself"
		}
		runs = append(runs, n)
	}
	return runs
}
