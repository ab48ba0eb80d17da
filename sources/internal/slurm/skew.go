package slurm

import (
	"strconv"
	"strings"
	"time"

	"gpuctl/internal/cluster"
)

// measureSkew compares slurmctld's clock, by which it dates its reply to
// "scontrol show config", with ours, which read now when the real one read began.
func measureSkew(known time.Duration, config string, now, began time.Time) time.Duration {
	heading, _, _ := strings.Cut(config, "\n")
	epoch, err := strconv.ParseInt(strings.TrimPrefix(heading, "Configuration data as of "), 10, 64)
	if err != nil { // a site's wrapper may print a date, whose zone is not known
		return known
	}
	took := max(time.Since(began), time.Since(began.Round(0))) // only the second counts a laptop's sleep
	return cluster.Skew(known, time.Unix(epoch, 0), now, now.Add(took))
}
