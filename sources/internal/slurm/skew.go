package slurm

import (
	"strconv"
	"strings"
	"time"

	"gpuctl/sources/internal/skew"
)

// measureSkew compares slurmctld's clock, by which it dates its reply to
// "scontrol show config", with ours.
func measureSkew(known time.Duration, config string, ours skew.Clock) time.Duration {
	heading, _, _ := strings.Cut(config, "\n")
	epoch, err := strconv.ParseInt(strings.TrimPrefix(heading, "Configuration data as of "), 10, 64)
	if err != nil { // a site's wrapper may print a date, whose zone is not known
		return known
	}
	return ours.Measure(known, time.Unix(epoch, 0))
}
