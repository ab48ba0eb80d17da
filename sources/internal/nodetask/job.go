package nodetask

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// inJob returns a script for the login node that runs a task's script in a job. The job has the node to itself.
func (r *Runner) inJob(ctx context.Context, t cluster.Task, script string) (string, error) {
	if r.opts.Environment == nil {
		return "", errors.New("a node in service is tested in a job, which needs Slurm's commands; drain the node to test it over SSH")
	}
	env, err := r.opts.Environment(ctx)
	if err != nil {
		return "", err
	}
	srun := []string{
		"srun", "--job-name=gpuctl-test", "--nodelist=" + t.Node, "--nodes=1", "--ntasks=1", "--exclusive", "--mem=0",
		"--cpu-bind=none", "--mpi=none", "--chdir=/tmp", "--immediate=60", fmt.Sprint("--time=", int(t.Limit/time.Minute)),
	}
	if len(t.Job.Partitions) > 0 {
		srun = append(srun, "--partition="+strings.Join(t.Job.Partitions, ","))
	}
	if t.Job.GPUs > 0 {
		srun = append(srun, fmt.Sprint("--gres=gpu:", t.Job.GPUs))
	}
	// The braces make the shell read the whole script first, so that no test can read the rest of it as input.
	input := "{\n" + script + "\n} </dev/null\n"
	return fmt.Sprintf("%s\nprintf %%s %s | %s sh -s", env, shell.Quote(input), shell.Join(srun...)), nil
}
