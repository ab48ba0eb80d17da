package connect

import (
	"context"
	"os"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/config"
	"gpuctl/internal/server/socket"
)

// journal returns the cluster's journal. The demo and a replay keep theirs in memory.
func (cn *Connector) journal(cfg *config.Config) *action.Journal {
	if cn.Replay != "" {
		return &action.Journal{InMemory: true}
	}
	return &action.Journal{Path: cfg.Drain.Journal, InMemory: cn.Demo != nil}
}

// ReadJournal returns the journal's records, and a snapshot that gives the time and the mode.
// It works while the cluster cannot be reached, though it then lacks the team's latest entries. In a replay it returns the recorded journal.
func (cn *Connector) ReadJournal(ctx context.Context) ([]cluster.JournalRecord, *cluster.Snapshot, error) {
	if cn.Replay != "" {
		a, err := cn.Read(ctx, Query{Window: DefaultWindow()})
		switch {
		case err != nil:
			return nil, nil, err
		case a.Snapshot.Journal == nil:
			return nil, a.Snapshot, nil
		}
		return slices.Clone(a.Snapshot.Journal.Records), a.Snapshot, nil
	}
	cfg, err := cn.Config()
	if err != nil {
		return nil, nil, err
	}
	journal := cn.journal(cfg)
	if cn.Demo == nil && mayHaveServer(cfg, journal) {
		cn.copyTeamJournal(ctx, cfg)
	}
	records, warnings, err := journal.Read()
	for _, warning := range warnings {
		cn.Console.Notef("warning: %s", warning)
	}
	return records, cn.EmptySnapshot(), err
}

// mayHaveServer reports whether there is a sign of a team's server. Without one, reading the journal is not worth a login.
func mayHaveServer(cfg *config.Config, journal *action.Journal) bool {
	if cfg.Server != "" {
		return cfg.Server != NoServer
	}
	if cfg.SSH.Host != "" {
		return journal.HasShared()
	}
	_, err := os.Stat(socket.DefaultPath)
	return err == nil
}

// copyTeamJournal attaches for just long enough to exchange the journals' entries.
func (cn *Connector) copyTeamJournal(ctx context.Context, cfg *config.Config) {
	const lacking = "warning: the team's latest entries may be missing: %v"
	c, err := cn.open(ctx, cfg, Options{Window: DefaultWindow(), journalOnly: true})
	if err != nil {
		cn.Console.Notef(lacking, err)
		return
	}
	defer c.Close()
	for _, source := range c.View.Latest().Snapshot.Sources {
		if source.Role == cluster.StoreRole && source.Error != "" && c.server.session.Load() == nil {
			cn.Console.Notef(lacking, source.Error)
		}
	}
}

// EmptySnapshot returns the snapshot for the output of a command that reads no source. It has only the time and the mode.
func (cn *Connector) EmptySnapshot() *cluster.Snapshot {
	s := &cluster.Snapshot{Time: time.Now(), Mode: cluster.Live}
	if cn.Demo != nil {
		s.Mode = cluster.Demo
	}
	return s
}
