//go:build linux && cgo

// Command gpuctl-agent reads a node's GPUs through NVML, and its InfiniBand
// ports, for gpuctl. It is optional, changes nothing, and opens no port unless asked.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/spf13/pflag"

	"gpuctl/cmd/gpuctl-agent/internal/metrics"
	"gpuctl/cmd/gpuctl-agent/internal/sampler"
	"gpuctl/formats/stream"
	"gpuctl/internal/version"
)

type options struct {
	listen, library   string
	interval, timeout time.Duration
	count             uint
}

const usage = `gpuctl-agent reads this node's GPUs and fabric ports, and writes a line of JSON for each reading.
gpuctl runs it over SSH wherever it finds it. It exits with 1 if there is no NVIDIA driver.

`

func main() {
	var opts options
	flags := pflag.NewFlagSet("gpuctl-agent", pflag.ContinueOnError)
	flags.StringVar(&opts.listen, "listen", "", "serve Prometheus metrics at `ADDR`, such as :9836, and write no JSON")
	flags.DurationVar(&opts.interval, "interval", time.Second, "the time between readings")
	flags.DurationVar(&opts.timeout, "timeout", 5*time.Second, "how long a GPU may take before it is reported as hung")
	flags.UintVar(&opts.count, "count", 0, "exit after `N` readings (default never)")
	flags.StringVar(&opts.library, "library", "libnvidia-ml.so.1", "the `FILE` of NVML")
	showVersion := flags.Bool("version", false, "print the version")
	flags.Usage = func() { fmt.Print(usage, flags.FlagUsages()) }

	const minInterval = 200 * time.Millisecond // GPM needs over 100 ms between samples
	switch err := flags.Parse(os.Args[1:]); {
	case errors.Is(err, pflag.ErrHelp):
	case err != nil:
		exit(2, err)
	case flags.NArg() > 0:
		exit(2, fmt.Errorf("unexpected argument %q; see --help", flags.Arg(0)))
	case *showVersion:
		fmt.Println("gpuctl-agent version", version.Full())
	case opts.interval < minInterval || opts.timeout < minInterval:
		exit(2, fmt.Errorf("--interval and --timeout must be at least %v", minInterval))
	default:
		if err := run(opts); err != nil {
			exit(1, err)
		}
	}
}

func exit(code int, err error) {
	fmt.Fprintln(os.Stderr, "gpuctl-agent:", err)
	os.Exit(code)
}

// run does not shut NVML down at its end. Shutting down would wait for any call that has hung, and exiting frees the same resources.
func run(opts options) error {
	s, err := sampler.New(nvml.New(nvml.WithLibraryPath(opts.library)), os.DirFS("/"), opts.timeout)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	encoder := json.NewEncoder(os.Stdout)
	publish := func(sample *stream.Sample) error { return encoder.Encode(sample) }
	if opts.listen != "" {
		server, err := metrics.Listen(ctx, opts.listen)
		if err != nil {
			return err
		}
		defer server.Close()
		fmt.Fprintf(os.Stderr, "gpuctl-agent: serving http://%s/metrics\n", server.Addr)
		publish = server.Publish
	}

	s.Prime()
	ticker := time.NewTicker(opts.interval)
	defer ticker.Stop()
	resetChecks := time.NewTicker(sampler.ResetCheckEvery)
	defer resetChecks.Stop()
	for n := uint(0); err == nil && (opts.count == 0 || n < opts.count); {
		select {
		case <-ctx.Done():
			return nil
		case <-resetChecks.C:
			err = s.CheckForReset()
		case <-ticker.C:
			err = publish(s.Read())
			n++
		}
	}
	return err
}
