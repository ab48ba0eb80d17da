package connect

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/engine"
	"gpuctl/internal/history/recording"
	"gpuctl/internal/history/replay"
	"gpuctl/internal/version"
	"gpuctl/scoring"
)

// RecordOptions say what to record.
type RecordOptions struct {
	Length time.Duration
	JobID  string // Also record this job's log and detail.
	Probes bool   // Also run the scorecard's probes, and record their answers.
}

// Record records the cluster to a new file, until the time is up, ctx ends or a write fails.
func (cn *Connector) Record(ctx context.Context, path string, opts RecordOptions) error {
	c, err := cn.Open(ctx, Options{Window: DefaultWindow(), Scorecard: opts.Probes, RecordTo: path})
	if err != nil {
		return err
	}
	c.View.Open(opts.JobID)
	c.View.Probe(opts.Probes)
	cn.Console.Notef("recording to %s; press ctrl+c to stop", path)

	began := c.engine.Now()
	last := c.watchWhileRecording(ctx, opts.Length)
	took := c.engine.Now().Sub(began)

	// Close would only warn about the recorder's error, but here that error must fail the command.
	recorder := c.recorder
	c.recorder = nil
	c.Close()
	if err := recorder.Close(); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil {
		kilobytes := textfmt.Thousands(int(info.Size()/1000) + 1)
		cn.Console.Notef("recorded %s in %s kB; play it with --replay %s", textfmt.Duration(took), kilobytes, path)
	}
	return cn.Console.checkSources(last.Snapshot, SchedulerOrTelemetry)
}

// watchWhileRecording polls for the given time, and stops early if the recording fails.
func (c *Connection) watchWhileRecording(ctx context.Context, length time.Duration) *scoring.Assessment {
	ctx, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	watcher.Go(func() { c.onRecordingFailure(ctx, stop) })
	return c.View.Watch(ctx, length)
}

// startRecording creates the file, and sets opts so that the engine sends every update to it.
func (c *Connection) startRecording(path string, logText bool, opts *engine.Options) error {
	head := recording.Header{
		Cluster:   cmp.Or(opts.Name, c.Sources.Name),
		Start:     opts.Clock.Now(),
		Simulated: c.Sources.Mode == cluster.Demo,
		WrittenBy: version.Full(),
	}
	recorder, err := recording.Create(path, head, recording.Options{LogText: logText, Checkpointer: replay.NewCheckpointer(head, opts.Settings)})
	if err != nil {
		return err
	}
	c.recorder = recorder
	opts.Record = recorder.Add
	return nil
}

// onRecordingFailure calls f if the recording fails before ctx ends. It blocks until one of the two happens.
func (c *Connection) onRecordingFailure(ctx context.Context, f func()) {
	select {
	case <-c.recorder.Failed():
		f()
	case <-ctx.Done():
	}
}

// showRecordingFailure reports the failure as that of a source, so the cockpit shows it in the header and in the Sources view.
func (c *Connection) showRecordingFailure() {
	c.engine.Observe(cluster.Update{Status: &cluster.SourceStatus{
		Name:  "recording",
		Role:  cluster.DetailRole,
		Reads: "nothing: it writes the recording",
		State: cluster.SourceFailed,
		Error: c.recorder.Err().Error(),
	}})
}
