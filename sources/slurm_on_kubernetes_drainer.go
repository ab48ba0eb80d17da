package sources

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/sources/internal/kubernetes"
	"gpuctl/sources/internal/slurmpods"
)

// A combinedDrainer changes Slurm's nodes through Slurm, and cordons the other Kubernetes machines.
type combinedDrainer struct {
	source *slurmOnKubernetes
	slurm  Drainer
	pods   *kubernetes.Drainer
}

// split divides items into those on Slurm's nodes and the others. It uses the latest read of the whole cluster, with which
// every plan begins.
func split[T any](s *slurmOnKubernetes, items []T, node func(T) string) (inSlurm, others []T) {
	beside := s.latest().NonSlurm
	for _, item := range items {
		if beside[node(item)] {
			others = append(others, item)
		} else {
			inSlurm = append(inSlurm, item)
		}
	}
	return inSlurm, others
}

func (d *combinedDrainer) splitNames(names []string) (inSlurm, others []string) {
	return split(d.source, names, func(name string) string { return name })
}

func (d *combinedDrainer) splitChanges(changes []cluster.Change) (inSlurm, others []cluster.Change) {
	return split(d.source, changes, func(c cluster.Change) string { return c.Node })
}

// Read implements the Drainer contract.
func (d *combinedDrainer) Read(ctx context.Context, names []string) (machines []cluster.Machine, err error) {
	if names == nil {
		return d.readAll(ctx)
	}
	inSlurm, others := d.splitNames(names)
	if inSlurm != nil {
		machines, err = d.slurm.Read(ctx, inSlurm)
	}
	if others == nil || err != nil {
		return machines, err
	}
	beside, err := d.pods.Read(ctx, others)
	return append(machines, beside...), err
}

func (d *combinedDrainer) readAll(ctx context.Context) ([]cluster.Machine, error) {
	nodes, err := d.slurm.Read(ctx, nil)
	if err != nil {
		return nil, err
	}
	_ = d.source.readPlatform(ctx, time.Now()) // Slurm's nodes can be drained without it, and the poll reports the error
	joined := d.source.join(nodes, time.Now())
	if len(joined.NonSlurm) == 0 {
		return joined.Machines, nil
	}
	var others []string
	for _, m := range joined.Machines[len(nodes):] {
		others = append(others, m.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, laterReadTimeout)
	defer cancel()
	beside, _ := d.pods.Read(ctx, others) // read again, because a watch may lag; on failure, these machines are left out
	return slices.Concat(joined.Machines[:len(nodes)], beside), nil
}

// Commands implements the Drainer contract.
func (d *combinedDrainer) Commands(changes []cluster.Change) []string {
	inSlurm, others := d.splitChanges(changes)
	return slices.Concat(d.slurm.Commands(inSlurm), d.pods.Commands(others))
}

// Apply implements the Drainer contract.
func (d *combinedDrainer) Apply(ctx context.Context, changes []cluster.Change) (err error) {
	inSlurm, others := d.splitChanges(changes)
	if inSlurm != nil {
		err = d.slurm.Apply(ctx, inSlurm)
	}
	return errors.Join(err, d.pods.Apply(ctx, others))
}

// May implements the Drainer contract, for Slurm's nodes.
func (d *combinedDrainer) May(ctx context.Context, action cluster.Action) error {
	return d.slurm.May(ctx, action)
}

// Vet implements the Vetter contract.
func (d *combinedDrainer) Vet(changes []cluster.Change) (warnings []string, err error) {
	inSlurm, others := d.splitChanges(changes)
	if vetter, ok := d.slurm.(Vetter); ok && inSlurm != nil {
		warnings, err = vetter.Vet(inSlurm)
	}
	beside, refusal := d.pods.Vet(others)
	return slices.Concat(warnings, d.source.latest().Warnings(inSlurm), beside), errors.Join(err, refusal)
}

// Evictions implements the Evictor contract.
func (d *combinedDrainer) Evictions(ctx context.Context, nodes []string) ([]cluster.Eviction, error) {
	if inSlurm, _ := d.splitNames(nodes); inSlurm != nil {
		return nil, fmt.Errorf("%s is Slurm's, and evicting its pod would kill its jobs; let them finish, or requeue them", inSlurm[0])
	}
	return d.pods.Evictions(ctx, nodes)
}

// EvictCommand implements the Evictor contract.
func (d *combinedDrainer) EvictCommand(e cluster.Eviction) string { return d.pods.EvictCommand(e) }

// Evict implements the Evictor contract.
func (d *combinedDrainer) Evict(ctx context.Context, e cluster.Eviction) error {
	return d.pods.Evict(ctx, e)
}

// ReadJob implements the Requeuer contract. The other two methods are called only with a job that it has returned.
func (d *combinedDrainer) ReadJob(ctx context.Context, id string) (*cluster.Job, error) {
	requeuer, ok := d.slurm.(Requeuer)
	switch {
	case slurmpods.IsPodJob(id):
		return nil, fmt.Errorf("%s runs as pods, which Slurm cannot requeue; drain its node, and evict them", id)
	case !ok:
		return nil, errors.New("jobs cannot be requeued over this connection to Slurm; use --ssh")
	default:
		return requeuer.ReadJob(ctx, id)
	}
}

// RequeueCommand implements the Requeuer contract.
func (d *combinedDrainer) RequeueCommand(j *cluster.Job) string {
	return d.slurm.(Requeuer).RequeueCommand(j)
}

// Requeue implements the Requeuer contract.
func (d *combinedDrainer) Requeue(ctx context.Context, j *cluster.Job) error {
	return d.slurm.(Requeuer).Requeue(ctx, j)
}

// ReadToCancel implements the Canceller contract. The other two methods are called only with a job that it has returned.
func (d *combinedDrainer) ReadToCancel(ctx context.Context, id string) (*cluster.Job, error) {
	canceller, ok := d.slurm.(Canceller)
	switch {
	case slurmpods.IsPodJob(id):
		return nil, fmt.Errorf("%s runs as pods, which Slurm cannot cancel; delete it with kubectl", id)
	case !ok:
		return nil, errors.New("jobs cannot be cancelled over this connection to Slurm; use --ssh")
	default:
		return canceller.ReadToCancel(ctx, id)
	}
}

// CancelCommand implements the Canceller contract.
func (d *combinedDrainer) CancelCommand(j *cluster.Job) string {
	return d.slurm.(Canceller).CancelCommand(j)
}

// Cancel implements the Canceller contract.
func (d *combinedDrainer) Cancel(ctx context.Context, j *cluster.Job) error {
	return d.slurm.(Canceller).Cancel(ctx, j)
}
