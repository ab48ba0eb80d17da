package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// replayingClient returns a client whose commands print the files in testdata/policy, which come from the lab's Slurm 22.05.
// instead gives shell code to run in place of some commands. In that code, $F is the command's file.
func replayingClient(t *testing.T, instead map[string]string) *Client {
	t.Helper()
	body := func(name, usual string) string {
		path, err := filepath.Abs("testdata/policy/" + name + ".txt")
		expect.OK(t, err)
		if code, ok := instead[name]; ok {
			usual = code
		}
		return "F=" + shell.Quote(path) + "; " + usual + "\n"
	}
	dir := t.TempDir()
	for name, code := range map[string]string{
		"squeue":   body("squeue", `d=${4#JobID:}; sed "s/|/${d%%,*}/g" "$F"`),
		"scontrol": `if [ "$4" = partition ]; then ` + body("partitions", `cat "$F"`) + "else " + body("assoc_mgr", `cat "$F"`) + "fi",
		"sprio":    body("sprio", `cat "$F"`),
		"sshare":   body("sshare", `cat "$F"`),
	} {
		expect.OK(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+code), 0o755))
	}
	return NewClient(shell.Local{}, Options{BinDir: dir})
}

func waiting(id, qos, partition string) *cluster.Job {
	return &cluster.Job{Key: cluster.JobKey{ID: id}, ID: id, User: "alice", Account: "research", QOS: qos, Partition: partition, TimeLimit: time.Hour}
}

func policyOf(t *testing.T, j *cluster.Job, instead map[string]string) *cluster.Policy {
	t.Helper()
	p, err := replayingClient(t, instead).ReadPolicy(t.Context(), j, clustertest.Noon())
	expect.OK(t, err)
	return p
}

func limitLines(p *cluster.Policy) (lines []string) {
	for _, l := range p.Limits {
		line := fmt.Sprintf("%s %s %s=%.0f", l.Holder, l.Name, l.Resource, l.Value)
		if l.Used.Known() {
			line += fmt.Sprintf(" used %.0f", l.Used.Value)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestAPolicyHoldsTheLimitsThatApply(t *testing.T) {
	p := policyOf(t, waiting("2", "small", "batch"), nil)
	expect.Equal(t, limitLines(p), []string{
		"partition batch MaxTime time=10080", "partition batch TotalNodes node=4",
		"QOS small MaxTRESPerUser gpu=4 used 3",
		"user alice in account research MaxJobs job=10 used 2", "user alice in account research MaxWall time=2880",
		"account research GrpTRES gpu=12 used 11",
	})
	expect.Equal(t, p.Request, map[cluster.Resource]float64{"job": 1, "cpu": 1, "memory": 1000 << 20, "node": 1, "billing": 1, "gpu": 2, "time": 60})
	expect.Equal(t, []float64{p.Share.Factor, p.Share.User.Share.Value, p.Share.Account.Use.Value}, []float64{0.2, 0.333333, 1})
	expect.Equal(t, p.Unread, nil)
}

func TestAPartitionBringsItsOwnQOS(t *testing.T) {
	p := policyOf(t, waiting("2", "normal", "batch"), map[string]string{"partitions": `sed 's|QoS=N/A|QoS=high|' "$F"`})
	expect.Contains(t, strings.Join(limitLines(p), "\n"), "QOS high MaxTRESPerJob memory=536870912000", "QOS high MinTRESPerJob gpu=2")
}

// The changes are those that src/scontrol/info_assoc_mgr.c has made by 26.05.
func TestNewerReleasesNameTheUser(t *testing.T) {
	p := policyOf(t, waiting("2", "small", "batch"), map[string]string{"assoc_mgr": `sed -e 's|Lft=[0-9]*|Lineage=/research/|' ` +
		`-e '/^ClusterName/s|$| Comment=x GrpJobs=1(1)|' -e 's| 61001={| bob(61002)={MaxJobsPU=1(1) MaxTRESPU=gres/gpu=4(0)} alice(61001)={|' ` +
		`-e 's|}$| MaxTRESRunMinsPU=gres/gpu=600(180)}|' "$F"`})
	expect.Equal(t, limitLines(p)[2:5], []string{
		"QOS small MaxTRESPerUser gpu=4 used 3", "QOS small MaxTRESRunMinsPerUser gpu=600 used 180", "user alice in account research MaxJobs job=10 used 2",
	})
}

func TestPriorityForecastAndDependencies(t *testing.T) {
	p := policyOf(t, waiting("4", "normal", "batch,debug"), nil)
	expect.Equal(t, p.Priority, &cluster.Priority{Total: 1995, Factors: []cluster.Factor{
		{Name: "age", Points: 1}, {Name: "fair share", Points: 2000}, {Name: "nice", Points: -5},
	}})
	expect.Equal(t, p.Forecast.Unix(), 1798195560)

	p = policyOf(t, waiting("5", "normal", "batch"), nil)
	expect.Equal(t, p.Dependencies, []cluster.Dependency{{Job: "1", Needs: "fail"}, {Job: "3", Needs: "succeed"}})
	expect.Equal(t, []bool{p.Priority == nil, p.Forecast.IsZero(), p.Unread == nil}, []bool{true, true, true})

	expect.Equal(t, parseDependencies("afterok:7_*(failed)?after:8+30(unfulfilled)?singleton(unfulfilled)"), []cluster.Dependency{
		{Job: "7", Needs: "succeed", Failed: true}, {Job: "8", Needs: "start, and then 30 minutes must pass"}, {Needs: "end"},
	})
	expect.Equal(t, parseRequest("mem=62.50G,bb/x=1T,cpu=NaN"), map[cluster.Resource]float64{"job": 1, "memory": 62.5 * (1 << 30)})
}

func TestAJobThatNoLongerWaitsHasNoPolicy(t *testing.T) {
	expect.Equal(t, policyOf(t, waiting("3", "normal", "batch"), nil), nil)
	forgotten := map[string]string{"squeue": "echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1"}
	expect.Equal(t, policyOf(t, waiting("99", "normal", "batch"), forgotten), nil)
}

func TestARefusedPartCostsOnlyItself(t *testing.T) {
	const denied = "echo 'Access/permission denied' >&2; exit 1"
	for _, c := range []struct {
		command, code, gap string
		limits             int
		priority, share    bool
	}{
		{"partitions", denied, "partition limits: scontrol: PrivateData", 4, true, true},
		{"assoc_mgr", denied, "limits: scontrol: PrivateData", 2, true, true},
		{"assoc_mgr", `grep -v 'UserName= ' "$F"`, "PrivateData hides the limits of account research", 5, true, true},
		{"assoc_mgr", "echo 'No associations currently cached in Slurm.'", "no slurmdbd", 2, true, true},
		{"sprio", "echo '(priority/basic).' >&2; exit 1", "in order of submission", 6, false, false},
		{"sprio", "echo '2|x|||||||||'", "not a row of numbers", 6, false, true},
		{"sshare", "exit 127", "sshare is not installed", 6, true, false},
	} {
		p := policyOf(t, waiting("2", "small", "batch"), map[string]string{c.command: c.code})
		expect.Equal(t, []any{c.gap, len(p.Unread), len(p.Limits), p.Priority != nil, p.Share != nil}, []any{c.gap, 1, c.limits, c.priority, c.share})
		expect.Contains(t, p.Unread[0].Part+": "+p.Unread[0].Why, c.gap)
	}
}

func TestAJobsNamesStayText(t *testing.T) {
	client := replayingClient(t, nil)
	t.Chdir(t.TempDir())
	j := waiting("2", clustertest.Hostile, clustertest.Hostile)
	j.User, j.Account = clustertest.Hostile, clustertest.Hostile
	_, err := client.ReadPolicy(t.Context(), j, clustertest.Noon())
	expect.OK(t, err)
	left, err := os.ReadDir(".")
	expect.OK(t, err)
	expect.Equal(t, len(left), 0)
}
