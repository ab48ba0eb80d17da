package connect

import (
	"strings"
	"time"

	"gpuctl/internal/config"
	"gpuctl/internal/config/attest"
	"gpuctl/scoring"
	"gpuctl/sources"
)

// addDemoScoreFiles adds the demo's own attestations and benchmark results to the settings, where the user has named none.
// The simulated site has also checked its version floors today. Otherwise the demo would lose checks as the release gets older.
func addDemoScoreFiles(cfg *config.Config, s *scoring.Settings, now time.Time) (err error) {
	released := scoring.DefaultFloors().Date().Format(time.DateOnly)
	s.Floors, err = scoring.ParseFloors(strings.ReplaceAll(scoring.DefaultFloorsText(), released, now.Format(time.DateOnly)))
	if err != nil {
		return err
	}
	if cfg.Score.Evidence == "" {
		s.Benchmarks = scoring.ReadBenchmarks(sources.DemoBenchmarks(now))
	}
	if cfg.Score.Attest != "" {
		return nil
	}
	text, err := sources.DemoAttestations(now)
	if err != nil {
		return err
	}
	s.Declared, err = attest.Parse("the demo's attestations", text, s.Floors.Components(), now)
	return err
}
