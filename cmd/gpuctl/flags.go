package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/config"
	"gpuctl/internal/connect"
)

// addFlags adds the global flags. The connector gets those that have no field in app by name.
func (a *app) addFlags(f *pflag.FlagSet) {
	a.flags = f
	f.SortFlags = false
	addToTopic(f, globalTopic, a.addGlobalFlags)
	addToTopic(f, demoTopic, a.addDemoFlags)
	f.Lookup("demo").Annotations[topicAnnotation] = []string{globalTopic} // It runs the other commands on the demo.
}

func (a *app) addGlobalFlags(f *pflag.FlagSet) {
	f.String("ssh", "", "connect through the login node `[USER@]HOST`")
	f.String("ssh-config", "", "use `FILE` instead of ~/.ssh/config")
	f.String("hosts", "", "monitor a `LIST` of nodes without a scheduler, such as gpu[01-08]")
	f.String("prometheus", "", "read metrics from the Prometheus server at `URL`")
	f.String("kubeconfig", "", "read the Kubernetes cluster in a kubeconfig `FILE`")
	f.String("kube-context", "", "read the Kubernetes cluster of the context `NAME`")
	f.String("os-cloud", "", "read the OpenStack cloud `NAME` from clouds.yaml")
	f.String("cluster", "", "use the cluster `NAME` from your config, or else from Slurm (like Slurm's -M)")
	f.String("server", "", "use the team's server at the socket `PATH` on the login node; none turns this off")
	f.String("config", "", "use `FILE` instead of ~/.config/gpuctl/config.yaml")
	f.String("attest", "", "read the scorecard's attestations and profile from a YAML `FILE`")
	f.String("evidence", "", "read the scorecard's benchmark results from `DIR`")
	f.StringVar(&a.record, "record", "", "record to a new `FILE` while the cockpit runs")
	f.BoolVar(&a.logText, "log-text", false, "also record the last lines of jobs' logs, which may contain secrets")
	f.StringVar(&a.replay, "replay", "", "play the recording in `FILE`; a report shows the last moment of it")
	f.Bool("read-only", false, "refuse every change to the cluster")
	addLookFlags(f)
}

// parseGlobalFlags fills in flags from their variables, checks that the flags fit together, and sets up the connector.
func (a *app) parseGlobalFlags(command string) error {
	flags := connect.Flags{}
	a.flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			flags[f.Name] = connect.Flag{Value: f.Value.String()}
		}
	})
	liveFlag := flags.OnCommandLine(append(connect.AddressFlags(), "ssh-config", "cluster")...)
	if liveFlag == "" && flags["server"].Value != connect.NoServer {
		liveFlag = flags.OnCommandLine("server")
	}
	variablesErr := a.readVariables(flags, a.demo || liveFlag != "" || flags.Has("replay"))

	if isTerminal(os.Stdin) {
		a.tty = os.Stdin
	}
	a.connector = connect.Connector{Flags: flags, Replay: a.replay, LogText: a.logText, Console: console(a.tty)}
	if a.demo {
		a.connector.Demo = &a.simulation
	}
	return errors.Join(
		variablesErr,
		a.checkDemoAndLogText(command, liveFlag),
		a.checkRecordAndReplay(command, liveFlag),
		config.CheckThemeName(a.flags.Lookup("theme").Value.String()),
	)
}

// readVariables sets each flag that is not on the command line from its variable, and adds it to flags.
// If the command line has chosen between a live cluster, the demo and a replay, no variable changes that choice.
func (a *app) readVariables(flags connect.Flags, modeChosen bool) error {
	var errs []error
	a.flags.VisitAll(func(f *pflag.Flag) {
		variable := "GPUCTL_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value := os.Getenv(variable)
		if value == "" || f.Changed || modeChosen && (f.Name == "demo" || f.Name == "replay") {
			return
		}
		if a.flags.Set(f.Name, value) != nil {
			errs = append(errs, fmt.Errorf("%s is %q, which is not a valid value for --%s (%s)", variable, value, f.Name, f.Value.Type()))
			return
		}
		flags[f.Name] = connect.Flag{Value: f.Value.String(), Variable: variable}
	})
	return errors.Join(errs...)
}

// checkDemoAndLogText refuses a flag that would have no effect. To ignore one could lead a user to drain the wrong cluster.
// Variables are not refused, because they stay set from one command to the next.
func (a *app) checkDemoAndLogText(command, liveFlag string) error {
	flags := a.connector.Flags
	demoFlag := flags.OnCommandLine("scenario", "nodes", "backlog", "seed", "speed")
	speed := a.simulation.Speed
	switch {
	case a.demo && liveFlag != "":
		return fmt.Errorf("--%s names a real cluster, and the demo is a simulated one; leave out one of them", liveFlag)
	case !a.demo && demoFlag != "":
		return fmt.Errorf("--%s works only with the demo; add --demo, or leave it out", demoFlag)
	case flags.OnCommandLine("log-text") != "" && a.record == "" && command != "record":
		return errors.New("--log-text works only with a recording; add --record, or leave it out")
	case !(speed >= 0.1 && speed <= 1000): // This form also refuses NaN.
		return fmt.Errorf("--speed must be from 0.1 to 1000, not %v", speed)
	}
	return nil
}

// checkRecordAndReplay refuses the commands and flags that make no sense with --record or --replay.
func (a *app) checkRecordAndReplay(command, liveFlag string) error {
	flags := a.connector.Flags
	recording := flags.OnCommandLine("record") != ""
	_, isAction := action.SpecOf(cluster.Action(command))
	switch {
	case recording && command != "gpuctl" && command != "demo":
		return errors.New("--record works only with the cockpit; to record without it, use `gpuctl record FILE`")
	case flags.Has("record") && a.record == "", flags.Has("replay") && a.replay == "":
		return errors.New("--record and --replay need the name of a file")
	case a.replay == "":
		return nil
	case liveFlag != "":
		return fmt.Errorf("--%s names a real cluster, and --replay names a recording; leave out one of them", liveFlag)
	case a.demo:
		return errors.New("the demo is a simulated cluster, and --replay names a recording; leave out one of them")
	case recording || command == "record":
		return errors.New("a replay cannot be recorded; copy the file instead")
	case command == "serve":
		return errors.New("serve would publish old figures as if they were current; leave out --replay")
	case isAction || command == "snooze" || command == "unsnooze":
		return fmt.Errorf("%s: %w; leave out --replay", command, connect.ErrReplay)
	}
	return nil
}
