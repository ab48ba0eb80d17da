package prometheus

import (
	"testing"

	"github.com/prometheus/common/model"

	"gpuctl/internal/cluster"
	"gpuctl/internal/expect"
)

func TestASeriesGoesToTheNodeThatRunsOnItsMachine(t *testing.T) {
	known := new(cluster.Snapshot).Merge(cluster.Update{Inventory: &cluster.Inventory{
		Origin: new(cluster.Origin), Machines: []cluster.Machine{{Name: "worker-0", RunsOn: "worker-1"}, {Name: "worker-1", RunsOn: "worker-2"}},
	}})
	names := newNames(known, []model.LabelName{"Hostname"}, nil)
	for machine, node := range map[model.LabelValue]string{"worker-1": "worker-0", "worker-2.example": "worker-1", "worker-3": ""} {
		expect.Equal(t, names.node(model.Metric{"Hostname": machine}), node)
	}
}
