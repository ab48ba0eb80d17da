package engine_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/engine"
	"gpuctl/scoring"
	"gpuctl/sources"
	"gpuctl/test/expect"
)

type pingedScheduler struct {
	scheduler
	pingErr error
}

func (s *pingedScheduler) Ping(context.Context) error { return s.pingErr }

func TestASlowFirstPollIsAFailureOnlyIfThePingFails(t *testing.T) {
	for want, pingErr := range map[cluster.SourceState]error{cluster.SourceLoading: nil, cluster.SourceFailed: errors.New("it is down")} {
		synctest.Test(t, func(t *testing.T) {
			s := &pingedScheduler{scheduler: scheduler{delay: 40 * time.Second}, pingErr: pingErr}
			set := &sources.Set{Feeds: []sources.Feed{{Source: s, Name: "a", Interval: time.Minute, Timeout: time.Minute}}}
			e := engine.New(set, engine.Options{Settings: scoring.DefaultSettings()})
			go e.Run(t.Context())

			time.Sleep(2 * time.Second)
			expect.Equal(t, states(e), []cluster.SourceState{want})
			time.Sleep(40 * time.Second)
			expect.Equal(t, states(e), []cluster.SourceState{cluster.SourceOK})
		})
	}
}
