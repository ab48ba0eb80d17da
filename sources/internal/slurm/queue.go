package slurm

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unique"

	"gpuctl/internal/cluster"
	"gpuctl/sources/internal/shell"
)

// The columns asked of squeue. All exist in every supported release.
const (
	qID = iota
	qArrayID
	qArrayTasks
	qHetID
	qHetOffset
	qState
	qUser
	qAccount
	qPartition
	qQOS
	qPriority
	qNumNodes
	qNumTasks
	qNodeList
	qTRES
	qPerJob
	qPerNode
	qPerTask
	qSubmit
	qEligible
	qStart
	qTimeLimit
	qRestarts
	qBatch
	qRequeue
	qReason
	qName
	queueColumns
)

var queueFields = [queueColumns]string{
	qID: "JobID", qArrayID: "ArrayJobID", qArrayTasks: "ArrayTaskID", qHetID: "HetJobID", qHetOffset: "HetJobOffset",
	qState: "State", qUser: "UserName", qAccount: "Account", qPartition: "Partition", qQOS: "QOS", qPriority: "PriorityLong",
	qNumNodes: "NumNodes", qNumTasks: "NumTasks", qNodeList: "NodeList",
	qTRES: "tres-alloc", qPerJob: "tres-per-job", qPerNode: "tres-per-node", qPerTask: "tres-per-task",
	qSubmit: "SubmitTime", qEligible: "EligibleTime", qStart: "StartTime", qTimeLimit: "TimeLimit",
	qRestarts: "RestartCnt", qBatch: "BatchFlag", qRequeue: "Requeue", qReason: "Reason", qName: "Name",
}

// showQueue gives every field a suffix, without which squeue cuts it at 20 characters.
func showQueue(delimiter string) command {
	format := strings.Join(queueFields[:], ":"+delimiter+",") + ":" + delimiter
	return command{"queue", shell.Join("squeue", "-a", "-h", "-O", format)}
}

// parseQueue returns the jobs that it could read, with an error if there were others.
func parseQueue(out, delimiter string) ([]*cluster.Job, error) {
	var jobs []*cluster.Job
	err := eachRecord(out, delimiter, queueColumns, func(r []string) error {
		job, err := parseQueued(r)
		if err == nil {
			jobs = append(jobs, job)
		}
		return err
	})
	if err != nil {
		return jobs, fmt.Errorf("squeue: %w", err)
	}
	return jobs, nil
}

// shared returns a field as a string that many jobs share and that does not hold on to the reply.
func shared(field string) string { return unique.Make(text(field)).Value() }

func jobKey(id, submit string) (cluster.JobKey, error) {
	if _, err := strconv.ParseUint(id, 10, 32); err != nil {
		return cluster.JobKey{}, fmt.Errorf("%.40q is not a job id", id)
	}
	return cluster.JobKey{Scheduler: scheduler, ID: strings.Clone(id), Submit: parseTime(submit).Unix()}, nil
}

func parseQueued(r []string) (*cluster.Job, error) {
	key, err := jobKey(r[qID], r[qSubmit])
	if err != nil {
		return nil, err
	}
	j := &cluster.Job{
		Key: key, ID: key.ID, Name: strings.Clone(r[qName]), Tasks: 1,
		User: shared(r[qUser]), Account: shared(r[qAccount]), Partition: shared(r[qPartition]), QOS: shared(r[qQOS]),
		Reason: shared(r[qReason]), Priority: int64(number(r[qPriority])), Restarts: number(r[qRestarts]),
		Submit: parseTime(r[qSubmit]), Eligible: parseTime(r[qEligible]), TimeLimit: parseDuration(r[qTimeLimit]),
		GPUs: gpusInTRES(r[qTRES]), Interactive: r[qBatch] == "0", NoRequeue: r[qRequeue] == "0",
	}
	addResources(j, r[qTRES])
	if j.GPUs == 0 { // TRES shows GPUs only where accounting tracks them
		j.GPUs = cmp.Or(
			parseGres(r[qPerJob]).count,
			parseGres(r[qPerNode]).count*number(r[qNumNodes]),
			parseGres(r[qPerTask]).count*number(r[qNumTasks]))
	}
	switch tasks := text(r[qArrayTasks]); {
	case strings.ContainsAny(tasks, ",-%"):
		j.ID, j.InArray, j.Tasks = r[qArrayID]+"_["+tasks+"]", true, countTasks(tasks)
	case tasks != "":
		j.ID, j.InArray = r[qArrayID]+"_"+tasks, true
	case number(r[qHetID]) > 0:
		j.ID = r[qHetID] + "+" + r[qHetOffset]
	}
	if j.State, _ = parseJobState(r[qState]); j.State == cluster.Pending || j.State == cluster.Requeued {
		j.State = cluster.Pending
		return j, nil // its start time is a forecast
	}
	j.Start = parseTime(r[qStart])
	j.Nodes, err = parseHosts(strings.Clone(r[qNodeList]))
	return j, err
}
