package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gpuctl/cluster"
)

// Models tells which model of GPU a job has, even where its nodes cannot be read.
type Models struct {
	fleet  *Fleet
	byType map[string]string
}

// Models maps the scheduler's GPU types to models. given holds the user's mapping. The other types are learned from the nodes that have been read.
func (f *Fleet) Models(given map[string]string) Models {
	byType := map[string]string{}
	for _, n := range f.Nodes {
		if len(n.GPUs) == 0 || n.GPUType == "" || n.GPUs[0].Model == "" {
			continue
		}
		if seen, ok := byType[n.GPUType]; !ok {
			byType[n.GPUType] = n.GPUs[0].Model
		} else if seen != n.GPUs[0].Model {
			byType[n.GPUType] = ""
		}
	}
	maps.Copy(byType, given)
	return Models{f, byType}
}

// MixedModels is the model of a job whose GPUs differ. SlicedModels is the model of a job on MIG slices.
const (
	MixedModels  = "mixed models"
	SlicedModels = "MIG slices"
)

// Of returns the driver's name for a job's GPUs or, if that is unknown, the scheduler's name. It returns "" if both are unknown.
func (m Models) Of(j *cluster.Job) (model string) {
	if stored := m.fleet.Snapshot.Past.Job(j.Key); stored != nil && stored.GPUModel != "" && !j.End.IsZero() {
		return stored.GPUModel // its nodes may have other GPUs now
	}
	kind := j.GPUType
	for _, name := range j.Nodes {
		n := m.fleet.Node(name)
		if n == nil {
			continue
		}
		kind = cmp.Or(kind, n.GPUType)
		if n.summary.hasMIG {
			return SlicedModels
		}
		own := m.byType[n.GPUType]
		if len(n.GPUs) > 0 && !slices.ContainsFunc(n.GPUs, func(g cluster.KnownGPU) bool { return g.Model != n.GPUs[0].Model }) {
			own = cmp.Or(n.GPUs[0].Model, own)
		}
		if model != "" && own != "" && !strings.EqualFold(own, model) {
			return MixedModels
		}
		model = cmp.Or(model, own)
	}
	return cmp.Or(model, m.byType[kind], kind)
}
