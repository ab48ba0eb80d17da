package slurm

import (
	"fmt"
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
	qCluster
	qOrigin
	qSiblings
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
	qRestarts: "RestartCnt", qBatch: "BatchFlag", qRequeue: "Requeue",
	qCluster: "Cluster", qOrigin: "Origin", qSiblings: "SiblingsViable", qReason: "Reason", qName: "Name",
}

// showQueue gives every field a suffix, without which squeue cuts it at 20 characters.
func showQueue(delimiter string) command {
	format := strings.Join(queueFields[:], ":"+delimiter+",") + ":" + delimiter
	return command{"queue", shell.Join("squeue", "-a", "-h", "-O", format)}
}

// parseQueue returns the cluster's own jobs that it could read, with an error if there were others.
func parseQueue(out, delimiter string) ([]*cluster.Job, error) {
	return parseJobs(out, delimiter, (*QueuedFacts).Elsewhere)
}

// parseHeld is parseQueue for a job that was asked for by its id, which may be a copy of one that waits on other clusters too.
func parseHeld(out, delimiter string) ([]*cluster.Job, error) {
	return parseJobs(out, delimiter, func(*QueuedFacts) bool { return false })
}

func parseJobs(out, delimiter string, skip func(*QueuedFacts) bool) ([]*cluster.Job, error) {
	var jobs []*cluster.Job
	var f QueuedFacts
	err := eachRecord(out, delimiter, queueColumns, func(r []string) error {
		if f = parseQueued(r); skip(&f) {
			return nil
		}
		job, err := f.Job()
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
func shared(field string) string {
	if field = text(field); field == "" {
		return ""
	}
	return unique.Make(field).Value()
}

func parseQueued(r []string) QueuedFacts {
	return QueuedFacts{
		JobFacts: JobFacts{
			RawID: r[qID], ID: JobID(r[qID], number(r[qArrayID]), text(r[qArrayTasks]), number(r[qHetID]), number(r[qHetOffset])),
			Name: r[qName], User: r[qUser], Account: r[qAccount], Partition: r[qPartition], QOS: r[qQOS],
			State: r[qState], NodeList: r[qNodeList], Allocated: r[qTRES],
			Submit: parseTime(r[qSubmit]), Eligible: parseTime(r[qEligible]), Start: parseTime(r[qStart]),
		},
		Reason: r[qReason], PerJob: r[qPerJob], PerNode: r[qPerNode], PerTask: r[qPerTask],
		NumNodes: number(r[qNumNodes]), NumTasks: number(r[qNumTasks]), Priority: int64(number(r[qPriority])),
		Restarts: number(r[qRestarts]), TimeLimit: parseDuration(r[qTimeLimit]), Interactive: r[qBatch] == "0", NoRequeue: r[qRequeue] == "0",
		Cluster: r[qCluster], Origin: r[qOrigin], Siblings: r[qSiblings],
	}
}
