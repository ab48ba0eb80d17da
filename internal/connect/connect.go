// Package connect opens one cluster, which is live, simulated or recorded, for the cockpit, the reports and the server.
// It chooses the config, opens the sources, starts the engine and the executor, and knows what each report must read.
package connect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/config"
	"gpuctl/internal/engine"
	"gpuctl/internal/history/recording"
	"gpuctl/internal/history/replay"
	"gpuctl/internal/server/socket"
	"gpuctl/scoring"
	"gpuctl/sources"
)

// A Connector opens the cluster that the command line and the config name.
type Connector struct {
	Flags   Flags
	Demo    *Demo  // If it is set, the cluster is simulated.
	Replay  string // If it is set, the cluster is the recording in this file.
	LogText bool   // A recording includes the last lines of jobs' logs.
	Console Console
}

// Demo describes a simulated cluster.
type Demo struct {
	Scenario       string
	Nodes, Backlog int
	Seed           uint64
	Speed          float64 // The simulated clock runs this many times as fast as the real one.
}

// A Console is how a connection talks to the user.
type Console struct {
	// Notef prints one line that is not data, such as a warning.
	Notef func(format string, args ...any)
	// Progress replaces the line that shows progress. An empty text clears it.
	Progress func(text string)
	// Ask prompts for a password or a confirmation. It is nil if there is no terminal.
	Ask func(ctx context.Context, question string, echo bool) (string, error)
	// LoginNotices receives what a server prints during a login. It is nil if there is no terminal.
	LoginNotices io.Writer
}

// Options say what a connection will be used for.
type Options struct {
	Window            time.Duration // the period that goodput and queue wait cover
	AccountingTimeout time.Duration // the least time to wait for accounting
	JobLog            string        // the log file of the open job, if the user named one
	Stacks            bool          // Run py-spy on the processes of the open job.
	RecordTo          string        // the file to record to, if any
	ReadOnly          bool          // Refuse changes, whatever the config says.

	// Scorecard loads the scorecard's files. Commands that show no score leave it off,
	// so that a mistake in those files cannot stop a drain.
	Scorecard bool

	demoHeadStart time.Duration     // how long the demo's scenario has already run
	background    bool              // The cockpit owns the terminal, so the connection must not prompt or print.
	changesNodes  bool              // The caller will change the nodes that it reads.
	longRunning   bool              // It is a cockpit's or a server's, and not a report's.
	ownRoles      Roles             // The connection polls these sources itself, even while it is attached to a server.
	journalOnly   bool              // It polls every source itself, and shares only its journal with a server.
	reattaches    bool              // It is a report's that runs until it is stopped, so it looks for the server again as a cockpit does.
	serves        bool              // It is a server's, so it attaches to none.
	broadcast     *socket.Broadcast // gets every update, for the server's clients; nil without a socket
	playback      bool              // A replay plays from its start. Otherwise it skips to its end.
}

// ForReport returns the options of a command that reads the cluster once. In the demo, the incident has already begun.
func ForReport(window time.Duration) Options {
	return Options{Window: window, demoHeadStart: 3 * time.Minute}
}

// A UsageError is a mistake on the command line.
type UsageError struct{ error }

// Usagef formats a [UsageError].
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// A Connection is one open cluster.
type Connection struct {
	Config  *config.Config
	Sources *sources.Set
	View    *engine.Subscription // what the connection's one viewer sees and asks for
	Player  *replay.Player       // nil unless this is a replay

	flags     Flags
	console   Console
	engine    *engine.Engine
	journal   *action.Journal
	executor  *action.Executor
	repairs   *repairTracker      // wraps the executor; nil in a replay
	server    *attachment         // nil if the connection never attaches to a server
	history   *historySource      // nil if history is off, and in the demo and a replay
	recorder  *recording.Recorder // nil unless the cluster is being recorded
	recording *recording.File     // nil unless this is a replay
}

// Open opens the chosen cluster. The caller must close the connection.
func (cn *Connector) Open(ctx context.Context, opts Options) (*Connection, error) {
	cfg, err := cn.Config()
	if err != nil {
		return nil, err
	}
	if err := cn.checkChosen(cfg); err != nil {
		return nil, err
	}
	return cn.open(ctx, cfg, opts)
}

// openNamed opens one of the clusters that the config lists.
func (cn *Connector) openNamed(ctx context.Context, name string, opts Options) (*Connection, error) {
	cfg, err := cn.clusterConfig(name)
	if err != nil {
		return nil, err
	}
	return cn.open(ctx, cfg, opts)
}

func (cn *Connector) open(ctx context.Context, cfg *config.Config, opts Options) (*Connection, error) {
	cfg.ReadOnly = cfg.ReadOnly || opts.ReadOnly
	c := &Connection{Config: cfg, flags: cn.Flags, console: cn.Console, journal: cn.journal(cfg)}
	engineOpts, err := c.engineOptions(opts)
	if err != nil {
		return nil, err
	}
	if cn.Replay != "" {
		if err := c.openReplay(ctx, cn.Replay, opts, engineOpts.Settings); err != nil {
			return nil, err
		}
		return c, nil
	}
	// Check the file first, so that nobody types a password for a command that will fail.
	if err := recording.CheckNew(opts.RecordTo); err != nil {
		return nil, err
	}
	if cn.Demo != nil {
		engineOpts.Clock = engine.NewClock(cn.Demo.Speed)
		if opts.Scorecard {
			if err := addDemoScoreFiles(cfg, &engineOpts.Settings, engineOpts.Clock.Now()); err != nil {
				return nil, err
			}
		}
		c.Sources, err = cn.Demo.open(engineOpts.Clock, opts)
	} else {
		engineOpts.Clock = engine.NewWallClock(time.Now)
		c.Sources, err = cn.openLive(ctx, cfg, opts)
	}
	if err != nil {
		return nil, err
	}
	if opts.RecordTo != "" {
		if err := c.startRecording(opts.RecordTo, cn.LogText, &engineOpts); err != nil {
			return nil, errors.Join(err, c.Sources.Close())
		}
	}
	c.start(ctx, opts, engineOpts)
	return c, nil
}

// start makes the engine and the executor for the open sources, and looks for the team's server.
func (c *Connection) start(ctx context.Context, opts Options, engineOpts engine.Options) {
	if opts.broadcast != nil {
		engineOpts.Record = opts.broadcast.Add
		for i, feed := range c.Sources.Feeds {
			if feed.Role.OnDemand() { // only such sources read logs
				c.Sources.Feeds[i].Source = withoutLogText{feed.Source}
			}
		}
	}
	if c.Sources.Mode == cluster.Live {
		c.addMemory(opts)
	}
	c.setEngine(engine.New(c.Sources, engineOpts))
	c.executor = c.newExecutor(opts)
	c.repairs = &repairTracker{Executor: c.executor, nodes: map[string]bool{}}
	if c.server != nil {
		opts.journalOnly = opts.journalOnly || opts.RecordTo != "" // a recording needs every update from the start
		c.attach(ctx, opts)
	}
}

// addMemory prepares a live connection for the history and for the team's server, unless the config turns them off.
func (c *Connection) addMemory(opts Options) {
	if !opts.serves && c.Config.Server != NoServer {
		c.server = new(attachment)
	}
	if history := c.Config.History; history.Keep > 0 && history.Path != "" {
		c.history = &historySource{cfg: c.Config, cockpit: opts.longRunning, server: c.server, latest: func() *scoring.Assessment { return c.engine.Latest() }}
		c.history.tracker.Thorough = opts.longRunning
		c.Sources.Feeds = append(c.Sources.Feeds, c.history.feed())
	}
}

// observeChange takes what the executor has read back after a change.
func (c *Connection) observeChange(u cluster.Update) {
	c.engine.Observe(u)
	if c.server != nil {
		c.server.noteChange(u)
	}
}

func (c *Connection) setEngine(e *engine.Engine) {
	c.engine = e
	c.View = e.Subscribe()
}

func (c *Connection) engineOptions(opts Options) (engine.Options, error) {
	cfg := c.Config
	engineOpts := engine.Options{
		Name:              cfg.Cluster,
		Settings:          cfg.Scoring(opts.Window),
		MinInterval:       cfg.Poll.Minimum,
		ProbeEvery:        cfg.Score.ProbeEvery,
		Journal:           c.journal.ReadIfChanged,
		AccountingTimeout: opts.AccountingTimeout,
	}
	if !opts.Scorecard {
		return engineOpts, nil
	}
	if err := cfg.ReadScoreFiles(&engineOpts.Settings); err != nil {
		return engineOpts, err
	}
	if !opts.background { // The scorecard shows these problems too.
		for _, problem := range engineOpts.Settings.Benchmarks.Problems() {
			c.console.Notef("warning: %s", problem)
		}
	}
	return engineOpts, nil
}

func (d *Demo) open(clock engine.Clock, opts Options) (*sources.Set, error) {
	now := clock.Now()
	set, err := sources.OpenDemo(sources.DemoConfig{
		Scenario: d.Scenario, Nodes: d.Nodes, Backlog: d.Backlog, Seed: d.Seed,
		Start: now.Add(-opts.demoHeadStart), Now: now, Clock: clock.Now,
	})
	if err != nil {
		return nil, UsageError{err}
	}
	return set, nil
}

func (cn *Connector) openLive(ctx context.Context, cfg *config.Config, opts Options) (*sources.Set, error) {
	sourceConfig, err := cfg.Sources()
	if err != nil {
		return nil, UsageError{err}
	}
	if visitsAllNodes(cfg, opts) {
		sourceConfig.Nodes.Visit = "all"
	}
	sourceConfig.Logs.Named, sourceConfig.Stacks = opts.JobLog, opts.Stacks
	if cn.Console.Ask != nil && !opts.background {
		sourceConfig.Notices = cn.Console.LoginNotices
		sourceConfig.Ask = func(question string, echo bool) (string, error) { return cn.Console.Ask(ctx, question, echo) }
	}
	return sources.Open(ctx, sourceConfig)
}

// visitsAllNodes reports whether a user reads every node, even if Slurm does not list that user as an operator.
// A user who may change a node must see its health.
func visitsAllNodes(cfg *config.Config, opts Options) bool {
	return cfg.Nodes.Visit == "all" || cfg.Nodes.Visit == "auto" && (cfg.Drain.Sudo || opts.changesNodes)
}

// Close waits until a change in progress has reached the journal, and then saves the history and closes the sources. It prints errors as warnings.
func (c *Connection) Close() {
	c.executor.Wait(func() {})
	if c.server != nil {
		if err := c.server.close(); err != nil {
			c.console.Notef("warning: %v", err)
		}
	}
	if c.history != nil {
		if err := c.history.close(); err != nil {
			c.console.Notef("warning: this run is missing from the history: %v", err)
		}
	}
	if err := c.Sources.Close(); err != nil {
		c.console.Notef("warning: %v", err)
	}
	if c.recorder != nil {
		if err := c.recorder.Close(); err != nil {
			c.console.Notef("warning: %v", err)
		}
	}
	if c.recording != nil {
		_ = c.recording.Close() // The file was only read, so nothing can be lost.
	}
}
