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
	srun := shell.Join("srun", "--job-name=gpuctl-test", "--nodelist="+t.Node, "--partition="+strings.Join(t.Job.Partitions, ","),
		"--nodes=1", "--ntasks=1", "--exclusive", "--mem=0", fmt.Sprint("--gres=gpu:", t.Job.GPUs),
		"--immediate=30", fmt.Sprint("--time=", int(t.Limit/time.Minute)+1), "--chdir=/tmp", "sh", "-s")
	return fmt.Sprintf("%s\nprintf %%s %s | %s", env, shell.Quote("{\n"+script+"\n} </dev/null\n"), srun), nil
}
