package slurmrest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
	"gpuctl/test/lab/fakerest"
)

// written returns a running job of alice's on n1 and n2. Later fields replace earlier ones.
func written(id int, fields string) string {
	return fmt.Sprintf(`{"job_id": %d, "user_name": "alice", "job_state": ["RUNNING"], "nodes": "n[1-2]", "batch_flag": true, "requeue": true,
		"submit_time": {"set": true, "number": 1000}, "start_time": 1060, "array_task_id": {"set": false, "number": 0}, %s}`, id, fields)
}

func busy(name, used string) string {
	return fmt.Sprintf(`{"name": %q, "state": ["MIXED"], "alloc_cpus": 2, "gres": "gpu:8", "gres_used": %q}`, name, used)
}

func TestNumbers(t *testing.T) {
	for text, read := range map[string]string{
		`7`: "7", `0`: "0", `7.0`: "7", `null`: "", `-2`: "", `4294967294`: "", `4294967295`: "", `18446744073709551614`: "", `5000000000`: "5000000000",
		`{"set": true, "number": 7}`: "7", `{"set": false, "number": 0}`: "", `{"set": true, "infinite": true, "number": 0}`: "",
	} {
		var n number
		expect.OK(t, json.Unmarshal([]byte(text), &n))
		expect.Equal(t, text+" "+n.String(), text+" "+read)
	}
}

func TestTheQueue(t *testing.T) {
	s := fakerest.Start(t, "v0.0.44")
	s.Set("slurm/nodes", fakerest.Reply("nodes", busy("n1", "gpu:3(IDX:0-2)"), busy("n2", "gpu:3(IDX:4-6)")))
	s.Set("slurm/jobs", fakerest.Reply("jobs",
		written(1, `"gres_detail": ["gpu:2(IDX:0-1)", "gpu:1(IDX:4)"]`),
		written(2, `"gres_detail": ["gpu:2(IDX:5-6)", "gpu:1(IDX:2)"]`), // in another order than its nodes
		written(3, `"job_state": ["CANCELLED", "COMPLETING"]`),
		written(4, `"job_state": ["COMPLETED"]`),
		written(5, `"job_state": ["PENDING", "REQUEUE_HOLD"], "tres_per_node": "gres/gpu:4", "node_count": 2`),
		written(6, `"job_state": ["PENDING", "REVOKED"]`),
		written(7, `"job_state": ["PENDING"], "cluster": "north", "federation_origin": "east", "federation_siblings_viable": "east,north"`),
		written(8, `"job_state": ["PENDING"], "cluster": "north", "federation_origin": "east", "federation_siblings_viable": "west,north"`),
		written(9, `"job_state": ["PENDING"], "array_job_id": 9, "array_task_string": "1,4,..."`),
	))
	u, err := NewController(as(t, s, "olga"), time.Minute).Poll(t.Context(), want())
	expect.Fails(t, err, "array 9 has more waiting tasks", "SLURM_BITSTR_LEN=0")
	var got []string
	for _, j := range u.Queue.Jobs {
		got = append(got, fmt.Sprintln(j.ID, j.State, j.GPUs, j.Placed))
	}
	expect.Equal(t, got, []string{
		"1 running 3 map[n1:[0 1] n2:[4]]\n", "2 running 3 map[]\n", "3 completing 0 map[]\n",
		"5 pending 8 map[]\n", "8 pending 0 map[]\n", "9_[1,4,...] pending 0 map[]\n",
	})
	expect.Equal(t, u.Site.GPUsUnaccounted, true)
}

func TestHiddenJobsAreNoticed(t *testing.T) {
	s := fakerest.Start(t, "v0.0.44")
	source := NewController(as(t, s, "alice"), time.Minute)
	hidden := func(used string, jobs ...string) bool {
		s.Set("slurm/nodes", fakerest.Reply("nodes", busy("n1", used), busy("n2", "gpu:0")))
		s.Set("slurm/jobs", fakerest.Reply("jobs", jobs...))
		u, err := source.Poll(t.Context(), want())
		expect.OK(t, err)
		return u.Site.OwnJobsOnly
	}
	mine, bobs := written(1, `"tres_alloc_str": "gres/gpu=2"`), written(2, `"user_name": "bob"`)
	expect.Equal(t, hidden("gpu:2", mine), false)
	expect.Equal(t, hidden("gpu:2", written(1,
		`"tres_alloc_str": "gres/gpu=2", "job_state": ["COMPLETED"], "end_time": `+fmt.Sprint(time.Now().Unix()+60))), false)
	expect.Equal(t, hidden("gpu:3", mine), true)
	expect.Equal(t, hidden("gpu:2", mine), true)
	expect.Equal(t, hidden("gpu:3", mine, bobs), false)
	expect.Equal(t, hidden("gpu:0", written(1, `"job_state": ["COMPLETED"], "end_time": 2000`)), true)
}

func TestHistoryAsksForEveryAttempt(t *testing.T) {
	const states = "RUNNING SUSPENDED BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT"
	for version, query := range map[string]string{
		"v0.0.39": "end_time=now-360minutes&skip_steps=true&start_time=now-1800minutes&state=" + strings.ReplaceAll(states, " ", "%2C"),
		"v0.0.40": "disable_truncate_usage_time=true&end_time=now-360minutes&show_duplicates=true&skip_steps=true&start_time=now-1800minutes&state=" +
			strings.ReplaceAll(states+" REQUEUED RESIZING", " ", "&state="),
	} {
		s := fakerest.Start(t, version)
		s.Set("slurmdb/jobs", fakerest.Reply("jobs",
			`{"job_id": 1, "state": {"current": "NODE_FAIL"}, "time": {"submission": 10, "start": 20, "end": 30}, "nodes": "n1"}`,
			`{"job_id": 1, "state": {"current": ["RUNNING"]}, "time": {"submission": 30, "start": 40}, "nodes": "n2"}`))
		source := NewAccounting(as(t, s, "alice"), time.Minute)
		u, err := source.Poll(t.Context(), want())
		expect.OK(t, err)
		expect.Equal(t, s.Requests("GET /slurmdb")[0], "GET /slurmdb/"+version+"/jobs?"+query)
		expect.Equal(t, []any{len(u.Accounting.Attempts), u.Accounting.Attempts[0].State}, []any{2, cluster.NodeFail})

		s.Set("slurmdb/jobs", fakerest.Failure(7000, "Unable to connect to database"))
		u, err = source.Poll(t.Context(), want())
		expect.Fails(t, err, "Unable to connect to database")
		expect.Equal(t, u.Empty(), true)
		s.Set("slurmdb/jobs", "")
		_, err = source.Poll(t.Context(), want())
		expect.Equal(t, errors.Is(err, cluster.ErrAbsent), true)
	}
}

func TestHistoryDoesWithoutAListOfStatesThatIsRefused(t *testing.T) {
	s := fakerest.Start(t, "v0.0.44")
	s.Set("slurmdb/jobs", fakerest.Reply("jobs", `{"job_id": 1, "state": {"current": ["RUNNING"]}, "time": {"submission": 30, "start": 40}, "nodes": "n2"}`))
	refused := 0
	s.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("state") {
			refused++
			http.Error(w, fakerest.Failure(9207, "Unknown flag"), http.StatusInternalServerError)
		}
		return r.URL.Query().Has("state")
	})
	u, err := NewAccounting(as(t, s, "alice"), time.Minute).Poll(t.Context(), want())
	expect.OK(t, err)
	expect.Equal(t, []int{len(u.Accounting.Attempts), refused}, []int{1, 1})
}

func TestWhatAVersionCannotDoIsRefused(t *testing.T) {
	s := fakerest.Start(t, "v0.0.44")
	c := as(t, s, "olga")
	reboot := []cluster.Change{{Node: "n1", Action: cluster.Reboot, Reason: "stuck"}}
	_, err := c.Vet(reboot)
	expect.Fails(t, err, "cannot reboot")
	expect.Fails(t, c.Apply(t.Context(), reboot), "cannot reboot")
	_, err = c.ReadJob(t.Context(), "1")
	expect.Fails(t, err, "API v0.0.45", "uses v0.0.44")
	expect.Equal(t, len(s.Requests("POST")), 0)
}

func TestUndoingTheDrainOfADownNodeTakesTwoRequests(t *testing.T) {
	c := connect(t, Options{URL: "https://rest/api", TokenCommand: "false"})
	expect.Equal(t, c.Commands([]cluster.Change{{Node: "n1", Action: cluster.Undo, Target: cluster.NodeState{Down: true, Reason: "a <b>"}}}), []string{
		`POST https://rest/slurm/v0.0.45/node/n1 {"state":["UNDRAIN"]}`, `POST https://rest/slurm/v0.0.45/node/n1 {"reason":"a <b>"}`,
	})
}

func TestRequeue(t *testing.T) {
	s := fakerest.Start(t, "v0.0.45")
	s.Set("slurm/job/5", fakerest.Reply("jobs", written(5, `"array_job_id": 5, "array_task_id": 1`), written(6, `"array_job_id": 5, "array_task_id": 0`)))
	s.Set("slurm/job/7", fakerest.Failure(2017, "Invalid job id specified"))
	s.Set("slurm/jobs/requeue", fakerest.Reply("status"))
	c := as(t, s, "olga")
	_, err := c.ReadJob(t.Context(), "7")
	expect.Fails(t, err, "shows no job 7")
	j, err := c.ReadJob(t.Context(), "5_0")
	expect.OK(t, err)
	expect.OK(t, c.Requeue(t.Context(), j))
	expect.Equal(t, s.Requests("POST"), []string{`POST /slurm/v0.0.45/jobs/requeue {"jobs":["5_0"]}`})
	expect.Fails(t, as(t, s, "alice").Requeue(t.Context(), j), "do not have permission")
}
