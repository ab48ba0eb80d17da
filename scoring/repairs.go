package scoring

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/timeline"
)

// returnsListedFor is how long [Assessment.Repairs] lists a node after its return to service.
const returnsListedFor = 24 * time.Hour

// Repairs returns every node that is out of service, with those that need a person first. After them come the nodes that a repair
// or a roll has returned to service in the last 24 hours.
func (a *Assessment) Repairs() []*Absence { return a.repairs() }

func listRepairs(a *Assessment) []*Absence {
	var needPerson, others []*Absence
	for _, absence := range a.OutOfService() {
		if absence.Repair != nil && absence.Repair.Stage == cluster.NeedsPerson {
			needPerson = append(needPerson, absence)
		} else {
			others = append(others, absence)
		}
	}
	return slices.Concat(needPerson, others, timeline.Returns(a.fleet, a.Snapshot.Repairs(), a.fleet.Now.Add(-returnsListedFor)))
}
