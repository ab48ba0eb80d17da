package notify

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

const (
	ecc   = "critical ecc-uncorrectable/n1"
	brief = 2 * time.Second
)

// withFault runs a test on a cluster whose first node has a critical finding, of which both routes know.
func withFault(t *testing.T, test func(t *testing.T, w *world)) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.nodes[0].readings = uncorrectable
		w.pass(brief)
		w.expectChat("opened " + ecc)
		w.expectAlerts("firing " + ecc)
		test(t, w)
	})
}

func TestAFindingIsSentWhenItOpensAndWhenItEnds(t *testing.T) {
	withFault(t, func(_ *testing.T, w *world) {
		w.pass(2 * alertLasts)
		w.expectChat()
		w.expectAlerts("firing " + ecc)

		w.nodes[0].readings = nil
		w.pass(brief)
		w.expectChat("ended " + ecc)
		w.expectAlerts("resolved " + ecc)
		w.pass(time.Hour)
		w.expectChat()
		w.expectAlerts()

		w.nodes[0].readings = uncorrectable
		w.pass(brief)
		w.expectChat("opened " + ecc)
	})
}

func TestAMessageHasTheEvidenceTheImpactAndTheNextStep(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		job := clustertest.Job("7", "n1")
		job.Name = "@all\n<!here>"
		w.jobs, w.nodes[0].readings = []*cluster.Job{job}, uncorrectable
		w.pass(brief)
		description := take[[]postableAlert](t, &w.manager)[0][0].Annotations["description"]
		for _, text := range []string{take[message](t, &w.chat)[0].Text, description} {
			expect.Contains(t, text, "Evidence: GPU 0", "(nvidia-smi)\nImpact: puts 8 GPUs at risk: job 7 ＠all\\n‹!here›\nNext step: Drain")
		}
	})
}

func TestARiseInSeverityIsSent(t *testing.T) {
	inWorld(t, 2, func(_ *testing.T, w *world) {
		w.nodes[0].readings = slowdown
		w.pass(time.Hour)
		w.expectChat("opened warning hw-slowdown/n1", "escalated critical hw-slowdown/n1")
		w.expectAlerts("firing critical hw-slowdown/n1", "resolved warning hw-slowdown/n1")
	})
}

func TestADrainStopsTheAlertButDoesNotEndTheFinding(t *testing.T) {
	withFault(t, func(_ *testing.T, w *world) {
		w.nodes[0].Drain = true
		w.pass(time.Hour)
		w.expectChat()
		w.expectAlerts("resolved " + ecc)

		w.nodes[0].Drain = false
		w.pass(brief)
		w.expectChat("escalated " + ecc)
		w.expectAlerts("firing " + ecc)
	})
}

func TestASnoozeStopsTheAlert(t *testing.T) {
	withFault(t, func(_ *testing.T, w *world) {
		w.snooze("ecc-uncorrectable/n1", time.Hour)
		w.snooze("ecc-uncorrectable/n2", time.Hour)
		w.nodes[1].readings = uncorrectable
		w.pass(time.Minute)
		w.expectChat()
		w.expectAlerts("resolved " + ecc)

		w.pass(time.Hour)
		w.expectChat("opened critical ecc-uncorrectable/n2")
		w.expectAlerts("firing "+ecc, "firing critical ecc-uncorrectable/n2")
	})
}

func TestAnAlertNamesItsOwner(t *testing.T) {
	withFault(t, func(t *testing.T, w *world) {
		w.journal.Records = []cluster.JournalRecord{{Time: time.Now(), Cluster: "atlas", User: "olga", Action: cluster.Claim, Node: "n1", Effect: cluster.Done}}
		w.pass(resendEvery + brief)
		annotations := take[[]postableAlert](t, &w.manager)[0][0].Annotations
		expect.Equal(t, annotations["owner"], "olga")
		expect.Contains(t, annotations["description"], "\nOwner: olga")
		w.expectChat()
	})
}

func TestAFindingDoesNotEndWhileItsNodeIsUnread(t *testing.T) {
	withFault(t, func(_ *testing.T, w *world) {
		w.nodes[0].unread = true
		w.pass(time.Hour)
		w.restart()
		w.pass(time.Hour)
		w.expectChat()
		w.expectAlerts("firing " + ecc)

		w.nodes[0].Drain = true
		w.pass(brief)
		w.expectChat()
		w.expectAlerts("resolved " + ecc)
	})
}

func TestARestartRepeatsNothing(t *testing.T) {
	withFault(t, func(_ *testing.T, w *world) {
		w.restart()
		w.pass(time.Hour)
		w.expectChat()
		w.expectAlerts("firing " + ecc)
	})
}

func TestAFaultThatEndedWhileServeWasStopped(t *testing.T) {
	t.Run("with history", func(t *testing.T) {
		withFault(t, func(_ *testing.T, w *world) {
			w.past = &cluster.Past{Findings: w.engine.Latest().FindingRecords()}
			w.restart()
			w.nodes[0].readings = nil
			w.pass(time.Minute)
			w.expectChat("ended " + ecc)
			w.expectAlerts("resolved " + ecc)
		})
	})
	t.Run("without history", func(t *testing.T) {
		withFault(t, func(_ *testing.T, w *world) {
			w.restart()
			w.nodes[0].readings = nil
			w.pass(reappearWithin - time.Minute)
			w.expectChat()
			w.pass(2 * time.Minute)
			w.expectChat("ended " + ecc)
			w.expectAlerts("resolved " + ecc)
		})
	})
}

func TestAnEndNamesAFindingThatTheNodeStillHas(t *testing.T) {
	withFault(t, func(t *testing.T, w *world) {
		w.nodes[0].readings = corruptROM
		w.pass(brief)
		expect.Contains(t, take[message](t, &w.chat)[0].Text, "WARNING in atlas: n1", "ENDED in atlas: n1", "The node still has another finding: GPU 0")
	})
}

func TestAlertsStayOpenWhileTheSchedulerIsDown(t *testing.T) {
	const down = "warning source-down/slurm"
	withFault(t, func(_ *testing.T, w *world) {
		w.schedulerDown = true
		w.restart()
		w.pass(sourceDownAfter - time.Minute)
		w.expectChat()
		w.pass(time.Hour)
		w.restart()
		w.pass(time.Hour)
		w.expectChat("opened " + down)
		w.expectAlerts("firing "+ecc, "firing "+down)

		w.schedulerDown = false
		w.pass(brief)
		w.expectChat("ended " + down)
		w.expectAlerts("firing "+ecc, "resolved "+down)
	})
}

func TestAStormIsGrouped(t *testing.T) {
	inWorld(t, 120, func(t *testing.T, w *world) {
		for i, n := range w.nodes {
			n.readings = uncorrectable
			if i%2 == 1 {
				w.pass(time.Second)
			}
		}
		w.pass(messageEvery)
		messages, findings := take[message](t, &w.chat), 0
		for _, m := range messages {
			findings += len(m.Findings)
		}
		expect.Equal(t, findings, len(w.nodes))
		expect.Equal(t, len(messages), burstMessages+2)
		text := messages[burstMessages].Text
		expect.Equal(t, strings.Count(text, "Next step: "), maxDescribed)
		expect.Contains(t, text, " more in atlas", "\nCRITICAL ecc-uncorrectable (", "): n[14-")
	})
}

func TestRetries(t *testing.T) {
	for name, c := range map[string]struct {
		err      error
		attempts int // in nine minutes
	}{
		"no answer":         {errors.New("connection refused"), 14},
		"a server's error":  {&replyError{status: http.StatusBadGateway}, 14},
		"too many requests": {&replyError{status: http.StatusTooManyRequests, retryAfter: 4 * time.Minute}, 3},
		"a wrong URL":       {&replyError{status: http.StatusNotFound}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 2, func(t *testing.T, w *world) {
				w.chat.failWith(c.err)
				w.nodes[0].readings = uncorrectable
				w.pass(9 * time.Minute)
				expect.Equal(t, w.chat.takeAttempts(), c.attempts)
				w.chat.failWith(nil)
				w.pass(time.Hour)
				w.expectChat("opened " + ecc)
			})
		})
	}
}

func TestRetriesEnd(t *testing.T) {
	inWorld(t, 1, func(t *testing.T, w *world) {
		w.chat.failWith(errors.New("connection refused"))
		w.manager.failWith(errors.New("connection refused"))
		w.nodes[0].readings = uncorrectable
		w.pass(brief)
		time.Sleep(giveUpAfter + 2*time.Minute)
		w.chat.takeAttempts()
		w.pass(time.Hour)
		expect.Equal(t, w.chat.takeAttempts(), 0)
	})
}

func TestARouteThatHangsDoesNotDelayTheOther(t *testing.T) {
	inWorld(t, 2, func(_ *testing.T, w *world) {
		w.stop()
		w.chat.delay = time.Hour
		w.restart()
		w.nodes[0].readings = uncorrectable
		w.pass(brief)
		w.nodes[1].readings = uncorrectable
		w.pass(brief)
		w.expectChat()
		w.expectAlerts("firing "+ecc, "firing critical ecc-uncorrectable/n2")
	})
}

func TestWhichRulesGoWhere(t *testing.T) {
	inWorld(t, 2, func(t *testing.T, w *world) {
		w.stop()
		v, sent := new(viewer).view(w.engine.Latest()), alerts{}
		for _, rule := range []string{"job-loss", "job-time-limit", "gpus-idle", "job-hung"} {
			v.findings[rule] = &scoring.Finding{ID: rule, Rule: rule, Jobs: []*scoring.Job{scoring.NewJob(clustertest.Job("7", "n1"))}}
		}
		expect.OK(t, newWebhook(&w.chat, nil).update(t.Context(), v, sent))
		w.expectChat("opened warning job-hung")
		expect.OK(t, (&alertmanager{poster: &w.manager}).update(t.Context(), v, alerts{}))
		w.expectAlerts("firing warning gpus-idle", "firing warning job-hung")
	})
}
