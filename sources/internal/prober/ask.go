package prober

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unique"

	"gpuctl/cluster"
	"gpuctl/formats/linux"
	"gpuctl/sources/internal/shell"
)

const (
	probeSeconds   = "10"
	maxOutputBytes = 64 << 10
	// machineDeadline allows a few probes to time out before the rest are abandoned.
	machineDeadline = time.Minute

	// exitResetting is the exit status of a probe that was not run, because a GPU was being reset.
	exitResetting = 75

	notConfigured = "no address is configured for it"
)

func (p *Prober) ask(ctx context.Context, name string, req cluster.PollRequest, origin *cluster.Origin) *cluster.Answers {
	ctx, cancel := context.WithTimeout(ctx, machineDeadline)
	defer cancel()
	answers := &cluster.Answers{Origin: origin, ByProbe: map[string]cluster.Answer{}}
	if name == login {
		p.askLogin(ctx, req.Probes, answers)
		return answers
	}
	routes := p.opts.Routes(name)
	if req.Snapshot.Inventory == nil {
		routes = []shell.Runner{p.opts.Login}
	}
	var first error
	for _, route := range routes {
		err := run(ctx, route, "", req.Probes, cluster.OnNodes, answers)
		if err == nil {
			return answers
		}
		first = cmp.Or(first, err)
		if !errors.Is(err, shell.ErrRefused) {
			break
		}
	}
	answers.Problem, answers.ByProbe = fmt.Sprint(first), nil
	return answers
}

// askLogin records a separate problem for each probe, because the login node and the web servers fail independently.
func (p *Prober) askLogin(ctx context.Context, probes []cluster.Probe, answers *cluster.Answers) {
	problem := "there is no login node"
	if p.opts.Environment != nil {
		environment, err := p.opts.Environment(ctx)
		if err == nil {
			err = run(ctx, p.opts.Login, environment, probes, cluster.OnLogin, answers)
		}
		if err != nil {
			problem = err.Error()
		}
	}
	for _, probe := range probes {
		_, answered := answers.ByProbe[probe.Name]
		switch endpoint := p.opts.Endpoints[probe.On]; {
		case answered, probe.On == cluster.OnNodes:
		case probe.On == cluster.OnLogin:
			answers.ByProbe[probe.Name] = cluster.Answer{Problem: problem}
		case endpoint == nil:
			answers.ByProbe[probe.Name] = cluster.Answer{Problem: notConfigured}
		default:
			ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
			answers.ByProbe[probe.Name] = endpoint.Get(ctx, probe.Command)
			cancel()
		}
	}
}

// run runs the probes of one place. Each probe's exit status passes through the pipe that limits its output, as the last line.
func run(ctx context.Context, r shell.Runner, environment string, probes []cluster.Probe, place cluster.Place, into *cluster.Answers) error {
	probes = slices.DeleteFunc(slices.Clone(probes), func(p cluster.Probe) bool { return p.On != place })
	script := shell.NewScript()
	script.Line(environment)
	for _, p := range probes {
		const wrapper = `{ timeout -k 1 %s sh -c %s </dev/null; printf '\n%%s' $?; } | head -c %d`
		command := fmt.Sprintf(wrapper, probeSeconds, shell.Quote(p.Command), maxOutputBytes)
		if p.OpensGPUs {
			command = fmt.Sprintf("! %s || exit %d\n%s", linux.ResettingCommand(), exitResetting, command)
		}
		script.Add(p.Name, command)
	}
	results, err := script.Run(ctx, r)
	if err != nil {
		return err
	}
	for _, p := range probes {
		into.ByProbe[p.Name] = answerOf(results.Get(p.Name))
	}
	return nil
}

func answerOf(r shell.Result) cluster.Answer {
	at := strings.LastIndex(r.Stdout, "\n")
	code, err := strconv.Atoi(r.Stdout[at+1:])
	switch {
	case r.Code == exitResetting:
		return cluster.Answer{Problem: linux.ResetProblem}
	case r.Err != nil:
		return cluster.Answer{Problem: r.Err.Error()}
	case len(r.Stdout) >= maxOutputBytes || err != nil || at < 0:
		return cluster.Answer{Problem: "it printed over 64 kB"}
	case (shell.Result{Code: code}).TimedOut():
		return cluster.Answer{Problem: "it did not answer in " + probeSeconds + " seconds"}
	default: // intern the text, because most nodes give the same answer
		return cluster.Answer{Out: unique.Make(r.Stdout[:at]).Value(), Stderr: unique.Make(shell.Summary(r.Stderr)).Value(), Code: code}
	}
}
