package tui

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/internal/present/plot"
	"gpuctl/scoring"
	"gpuctl/sources"
	"gpuctl/test/expect"
)

// workshop runs a test from the start of a scenario, on a screen of 80×24.
func workshop(t *testing.T, scenario string, tour bool, steps func(*cockpit)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		now := time.Now()
		set, err := sources.OpenDemo(sources.DemoConfig{Scenario: scenario, Nodes: 64, Seed: 1, Start: now, Now: now, History: 20 * time.Minute})
		expect.OK(t, err)
		past := set.Past
		set.Past = func(yield func(cluster.Update) bool) {
			for u := range past {
				if now.Sub(u.At)%(30*time.Second) == 0 && !yield(u) {
					return
				}
			}
		}
		steps(openCockpit(t, set, setup{withWorkshop: true, tour: tour}).resize(80, 24))
	})
}

// wait lets the cluster run, and reads it every half minute.
func (c *cockpit) wait(d time.Duration) *cockpit {
	for ; d > 0; d -= 30 * time.Second {
		time.Sleep(min(d, 30*time.Second))
		c.viewer.Again(c.t.Context(), cluster.SchedulerRole)
		c.viewer.Again(c.t.Context(), cluster.TelemetryRole)
	}
	c.viewer.Again(c.t.Context(), cluster.AccountingRole)
	c.model.Update(changedMsg{of: c.model})
	return c
}

// runCommand runs one of the workshop's commands.
func (c *cockpit) runCommand(line string) error {
	name, argument, _ := strings.Cut(line, " ")
	all := tutorialCommands(c.model.opts)
	_, err := all[slices.IndexFunc(all, func(c command) bool { return c.name == name })].do(c.model, argument)
	c.wait(5 * time.Second)
	return err
}

func (c *cockpit) requeueLargestJob() *cockpit {
	return c.pause().press("Q").write("87001").press("enter").sees("back in the queue").wait(5 * time.Second)
}

func (c *cockpit) drainAndRequeue() *cockpit {
	return c.pause().press("d").pause().press("enter").sees("is draining").press("3").requeueLargestJob()
}

func (c *cockpit) callOwner() *cockpit {
	return c.press("z").write("called").press("enter").wait(5 * time.Second).sees("You have called").wait(30 * time.Second)
}

func TestEachScenarioIsPlayedFromFaultToFix(t *testing.T) {
	for _, s := range []struct {
		name, keys, cause string // keys lead from the Overview to the page that shows the cause
		fix               func(*cockpit) *cockpit
	}{
		{"xid", "enter", "fell off the bus", (*cockpit).drainAndRequeue},
		{"straggler", "enter", "throttled", (*cockpit).drainAndRequeue},
		{"link-flap", "enter", "times in 12h", (*cockpit).drainAndRequeue},
		{"leaf-flap", "enter", "Check the switch", func(c *cockpit) *cockpit { return c.press("esc").callOwner() }},
		{"hang", "enter", "hung", (*cockpit).requeueLargestJob},
		{"idle-hog", "enter", "idle", (*cockpit).callOwner},
		{"storage-stall", "enter", "/scratch", func(c *cockpit) *cockpit { return c.press("esc").callOwner() }},
		{"repair", "enter", "Xid 48", (*cockpit).repairAndRequeue},
		{"queue-jam", "P", "BIOS update", func(c *cockpit) *cockpit {
			c.press("2 /").write("BIOS").press("enter * U")
			return c.write("force").pause().press("enter").pause().press("enter").wait(10 * time.Second)
		}},
	} {
		t.Run(s.name, func(t *testing.T) {
			workshop(t, s.name, false, func(c *cockpit) {
				e := c.wait(30 * time.Second).model.opts.Workshop.Exercise()
				for range len(e.Hints) + 1 {
					if panel := c.press("H").model.tutorialPanel(); len(panel) > 3 || strings.ContainsAny(strings.Join(panel, ""), "{$") {
						t.Errorf("the panel is too tall, or has a blank left in it:\n%s", c.screen())
					}
				}
				c.press("b " + s.keys).sees(s.cause)
				s.fix(c.press("b")).sees("Debrief: "+s.name, "Fixed in", "3 hints", "GPU-hours saved", "done nothing")
				c.sees(c.model.opts.Workshop.Exercise().Debrief.Lesson)
			})
		})
	}
}

func TestAResearcherFindsWhyTheirJobDied(t *testing.T) {
	workshop(t, "job-died", false, func(c *cockpit) {
		brief := c.wait(30 * time.Second).sees("Your job has died").model.opts.Workshop.Exercise().Brief
		c.press(":").write("job " + strings.Fields(brief)[2]).press("enter")
		c.viewer.Reread(c.t.Context(), cluster.DetailRole)
		c.wait(0).sees("A GPU ran out of memory", "rank 11 on gpu0064")

		expect.Fails(t, c.runCommand("resubmit"), "name a change", "smaller-batch, unchanged")
		expect.OK(t, c.runCommand("resubmit longer-nccl-timeout"))
		expect.OK(t, c.sees("restarts from its checkpoint").runCommand("resubmit smaller-batch"))
		c.sees("is already").wait(90*time.Second).sees("died again", "Your job has died")
		expect.OK(t, c.runCommand("resubmit smaller-batch"))
		c.wait(90*time.Second).sees("Debrief: job-died", "Fixed in", "GPU-hours saved")

		expect.OK(t, c.runCommand("inject hang"))
		expect.Fails(t, c.runCommand("resubmit unchanged"), "no job to resubmit")
	})
}

func TestAFindingSaysOnceHowLongItHasLasted(t *testing.T) {
	for _, scenario := range []string{"hang", "idle-hog", "link-flap"} {
		workshop(t, scenario, false, func(c *cockpit) {
			_, findings, _ := strings.Cut(c.wait(30*time.Second).resize(200, 40).press("enter").screen(), "Findings")
			headline, _, _ := strings.Cut(findings, "Evidence")
			expect.Equal(t, strings.Count(headline, " for "), 1)
		})
	}
}

func TestAHealthyClusterIsBestLeftAlone(t *testing.T) {
	workshop(t, "healthy", false, func(c *cockpit) {
		expect.OK(t, c.sees("A quiet day").runCommand("debrief"))
		c.sees("0 GPU-hours saved", "Nothing was wrong")
		c.selectNode("gpu0040").press("d x enter")
		expect.OK(t, c.runCommand("debrief"))
		c.sees("Draining 1 healthy node costs")
	})
}

func TestDrainingTheNodesOfABadSwitchCosts(t *testing.T) {
	saved := func(drain bool) (hours float64) {
		workshop(t, "leaf-flap", false, func(c *cockpit) {
			if drain {
				c.press("2 /").write("gpu[0002-0004]").press("enter * d").sees("is probably in the switch").press("x enter 3").requeueLargestJob()
			}
			expect.OK(t, c.runCommand("call network"))
			d := c.wait(30 * time.Second).model.opts.Workshop.Exercise().Debrief
			hours = d.UntreatedGPUHours - d.LostGPUHours
			if drain {
				c.sees("Draining 3 healthy nodes costs", "GPU-hours of that loss")
			}
		})
		return hours
	}
	if with, without := saved(true), saved(false); with >= without {
		t.Errorf("%.0f GPU-hours were saved with the drains, and %.0f without", with, without)
	}
}

func TestARequeueAloneIsNoFix(t *testing.T) {
	workshop(t, "straggler", false, func(c *cockpit) {
		c.press("3").requeueLargestJob().wait(3 * time.Minute).sees("A job has slowed down")
	})
}

func TestTheHostInjectsAFault(t *testing.T) {
	workshop(t, "healthy", false, func(c *cockpit) {
		expect.Fails(t, c.runCommand("inject fire"), `no fault "fire"`, "xid, straggler")
		expect.Fails(t, c.runCommand("inject"), "name a fault", "xid, straggler")
		expect.Fails(t, c.runCommand("call bob"), `no contact "bob"`, "network, storage, ana")
		expect.Equal(t, tutorialCommands(c.model.opts)[0].choices(c.model, "l"), []string{"link-flap", "leaf-flap"})
		expect.OK(t, c.runCommand("inject xid"))
		c.wait(30*time.Second).sees("A job has stopped", "fell off the bus")
		expect.OK(t, c.runCommand("call storage"))
		c.wait(30*time.Second).sees("the file systems are healthy", "A job has stopped")
		c.drainAndRequeue().sees("Debrief: xid", "GPU-hours saved")
	})
}

func TestTheTutorialShowsReboundKeys(t *testing.T) {
	workshop(t, "hang", false, func(c *cockpit) {
		c.model.bindings[slices.IndexFunc(c.model.bindings, func(b binding) bool { return b.name == "hint" })].label = "f1"
		c.sees("f1 hint").press("b").sees("b exercise")
	})
}

func TestAJammedJobIsToldWhichNodesItNeeds(t *testing.T) {
	workshop(t, "queue-jam", false, func(c *cockpit) {
		c.wait(30 * time.Second).press("b 4").sees("GPUs")
		expect.Equal(t, strings.Contains(c.screen(), "GPUs,…"), false)
		s := c.model.state
		head := s.Findings[0].Jobs[0]
		for _, j := range s.Jobs {
			if j.Reason == "Priority" {
				expect.Contains(t, s.Explain(j).Until, "waits behind job "+head.ID)
			}
		}
		c.resize(160, 45).press(":").write("job "+head.ID).press("enter").sees("needs nodes that are out of service", "Someone may have to act", "fewer GPUs")
	})
}

func TestAStalledJobsMFUFallsToZero(t *testing.T) {
	for _, scenario := range []string{"storage-stall", "hang"} {
		workshop(t, scenario, false, func(c *cockpit) {
			c.wait(30*time.Second).resize(160, 60).press("b :").write("job 87001").press("enter")
			c.viewer.Reread(c.t.Context(), cluster.DetailRole)
			c.wait(0).sees("It is stalled", "stalled (measured)")
			d := c.model.state.Dossier("87001", "", scoring.JobDescription{})
			charts := present.JobCharts(d)
			expect.Equal(t, charts[0].Points[len(charts[0].Points)-1], plot.Point{X: float64(d.Log.Origin.At.UnixMilli()) / 1000})
			expect.Contains(t, charts[1].Note, "latest 0%")
			expect.Contains(t, strings.Join(strings.Fields(c.press("c").screen()), " "), "MFU 0.0% 0.0% 4")
		})
	}
}

func TestAnIdleFindingHasOneAge(t *testing.T) {
	workshop(t, "idle-hog", false, func(c *cockpit) {
		s := c.wait(30 * time.Second).model.state
		expect.Contains(t, s.Findings[0].Summary, "idle for "+present.FindingAge(s.Findings[0], s.now()))
	})
}

func TestEnterTakesTheMarkedChoiceAndANewExerciseClearsTheMessage(t *testing.T) {
	workshop(t, "job-died", false, func(c *cockpit) {
		c.wait(30 * time.Second).press("H H H").sees("back to the task")
		c.press(":").write("resubmit ").press("enter").wait(5 * time.Second).sees("restarts from its checkpoint")
		c.press("3").requeueLargestJob().sees("back in the queue")
		expect.OK(t, c.model.opts.Workshop.Inject("hang"))
		expect.Equal(t, strings.Contains(c.wait(5*time.Second).screen(), "back in the queue"), false)
	})
}
