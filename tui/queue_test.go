package tui

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func TestTheQueueViewExplainsTheSelectedJob(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		queue := *c.viewer.Latest().Snapshot.Queue
		queue.Jobs = nil
		for id, reason := range map[string]string{"1": "QOSMaxGRESPerUser", "2": "DependencyNeverSatisfied"} {
			j := clustertest.Job(id)
			j.State, j.Reason, j.GPUs, j.Start, j.Eligible = cluster.Pending, reason, 4, time.Time{}, time.Now().Add(-time.Hour)
			queue.Jobs = append(queue.Jobs, j)
		}
		c.observe(cluster.Update{Queue: &queue}).resize(80, 24).press("4")
		c.sees("Most free", "1: Its owner would exceed the limit on GPUs")
		c.press("enter").sees("Queue wait: the cluster", "2 jobs, asking for 8 GPUs", "Jobs by wait")
		c.press("j").sees("Job 2: A job that it depends on", "▲ It will not start")
		c.resize(160, 45).press("esc").sees("Jobs by wait", "Median wait", "TREND", "Free GPUs")
		c.click("Free GPUs").sees("Queue › Free GPUs", "WHOLE NODES")
	})
}

func TestTheDemoExplainsAnOpenJob(t *testing.T) {
	story(t, setup{}, func(c *cockpit) {
		jobs := c.viewer.Latest().Jobs
		j := jobs[slices.IndexFunc(jobs, func(j *scoring.Job) bool { return j.Reason == "Priority" })]
		c.viewer.Open(j.ID)
		a := c.viewer.Once(c.t.Context(), cluster.DetailRole)
		var labels []string
		for _, f := range present.ExplanationFields(a, j) {
			labels = append(labels, f[0])
		}
		expect.Equal(t, strings.Join(labels, ", "), "Why, Outlook, Position, Priority, Fair share, Forecast, What to do")

		var out bytes.Buffer
		expect.OK(t, present.WriteJSON(&out, a.Snapshot, present.ExplanationColumns(), []*scoring.Explanation{a.Explain(j)}))
		expect.Contains(t, out.String(), `"clears_by_itself": true`, `"limits": []`, `"name": "age"`, `"forecast_start_time": "2`)
	})
}
