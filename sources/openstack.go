package sources

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/sources/internal/openstack"
)

func (o *opener) addOpenStack() error {
	rules, err := o.OpenStack.rules()
	if err != nil {
		return err
	}
	cloud, err := openstack.New(openstack.Options{Name: o.OpenStack.Cloud, File: o.OpenStack.CloudsFile, GPUs: rules, Ask: o.Ask})
	if err != nil {
		return err
	}
	o.set.Name, o.set.Drainer = o.OpenStack.Cloud, cloud
	o.add(Feed{
		Source: openstack.NewCompute(cloud, ttl(o.Poll.Scheduler)), Name: "openstack", Role: cluster.SchedulerRole,
		Reads: "hosts, bare metal, GPU instances", Interval: o.Poll.Scheduler, Timeout: 3 * time.Minute,
	})
	slowly := func(source Source, name string, role cluster.Role, reads string) {
		o.add(Feed{Source: source, Name: name, Role: role, Reads: reads, Interval: o.Poll.Accounting, Timeout: time.Minute})
	}
	fresh := ttl(o.Poll.Accounting)
	slowly(noHistory{}, "accounting", cluster.AccountingRole, "past jobs")
	slowly(openstack.Volumes{Cloud: cloud, TTL: fresh}, "cinder", cluster.StorageRole, "block storage")
	slowly(openstack.Objects{Cloud: cloud, TTL: fresh}, "swift", cluster.StorageRole, "object storage")
	slowly(openstack.Clusters{Cloud: cloud, TTL: fresh}, "magnum", cluster.ManagedRole, "managed clusters")
	return nil
}

// noHistory is an accounting source that only explains why OpenStack has no accounting.
type noHistory struct{}

func (noHistory) Poll(context.Context, cluster.PollRequest) (cluster.Update, error) {
	return cluster.Update{}, cluster.Absent("OpenStack does not know what runs inside its instances, so there is no goodput or past queue wait")
}

func (o OpenStack) rules() (openstack.Rules, error) {
	r := openstack.Rules{Classes: o.GPUClasses, Aliases: o.GPUAliases, Hosts: map[string]int{}, BareMetal: map[string]int{}}
	for key, counts := range map[string]map[string]float64{"host_gpus": o.HostGPUs, "bare_metal_gpus": o.BareMetalGPUs} {
		for name, n := range counts {
			if n != math.Trunc(n) || n > 1000 {
				return r, fmt.Errorf("openstack.%s: %s must have a whole number of GPUs up to 1000, not %v", key, name, n)
			}
		}
	}
	for class, n := range o.BareMetalGPUs {
		r.BareMetal[class] = int(n)
	}
	for _, list := range slices.Sorted(maps.Keys(o.HostGPUs)) {
		hosts, err := hostlist.Expand(list)
		if err != nil {
			return r, fmt.Errorf("openstack.host_gpus: %w", err)
		}
		for _, host := range hosts {
			if _, twice := r.Hosts[host]; twice {
				return r, fmt.Errorf("openstack.host_gpus names %s twice", host)
			}
			r.Hosts[host] = int(o.HostGPUs[list])
		}
	}
	return r, nil
}
