package slurm

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
	"gpuctl/sources/internal/skew"
)

var (
	showConfig = command{"config", "scontrol show config"}
	whoAmI     = command{"user", "id -un"}
	showRights = command{"rights", `scontrol show assoc_mgr flags=users "users=$(id -un)"`}

	adminLevel = regexp.MustCompile(`AdminLevel=(Operator|Admin)`)
)

// readConfig returns the reply to [showConfig]. After it has printed the settings, scontrol pings slurmctld, and fails if
// the ping fails. That happens whenever rl_enable limits the user, so the settings are used even after such a failure.
func readConfig(results shell.Results) (string, error) {
	if out := results.Get(showConfig.name).Stdout; strings.Contains(out, "\nSlurmctld(") {
		return out, nil
	}
	return output(results, showConfig)
}

func configValues(config string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(config) {
		if key, value, ok := strings.Cut(line, "="); ok {
			values[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return values
}

func ownsSlurm(config map[string]string, user string) bool {
	return user == "root" || strings.HasPrefix(config["SlurmUser"], user+"(")
}

func parseSite(config, user, rights string) *cluster.Site {
	values, user := configValues(config), strings.TrimSpace(user)
	operator := ownsSlurm(values, user) || adminLevel.MatchString(rights)
	tracks := func(gres string) bool {
		tracked := values["AccountingStorageTRES"] + ","
		return strings.Contains(tracked, "gres/"+gres+",") || strings.Contains(tracked, "gres/"+gres+":")
	}
	return &cluster.Site{
		Name: values["ClusterName"], Scheduler: Scheduler, Version: values["SLURM_VERSION"],
		NativeName: values["ClusterName"], Address: values["ClusterName"] + "@" + values["SlurmctldHost[0]"],
		User: user, Operator: operator,
		OwnJobsOnly:       !operator && strings.Contains(values["PrivateData"], "jobs"),
		GPUsUnaccounted:   !tracks("gpu"),
		SharesUnaccounted: slices.ContainsFunc(strings.Split(values["GresTypes"], ","), func(gres string) bool { return isShare(gres) && !tracks(gres) }),
	}
}

// measureSkew compares slurmctld's clock with this machine's. The reply to "scontrol show config" begins with slurmctld's time.
func measureSkew(known time.Duration, config string, ours skew.Clock) time.Duration {
	heading, _, _ := strings.Cut(config, "\n")
	epoch, err := strconv.ParseInt(strings.TrimPrefix(heading, "Configuration data as of "), 10, 64)
	if err != nil { // a site's wrapper may print a date, whose zone is not known
		return known
	}
	return ours.Measure(known, time.Unix(epoch, 0))
}
