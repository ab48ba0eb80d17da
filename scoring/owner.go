package scoring

import "gpuctl/cluster"

// NodeOwners returns who is working on each node, by its name: the claim on the node, or else that on its costliest claimed finding.
func (a *Assessment) NodeOwners() map[string]*cluster.JournalRecord {
	owners := a.Snapshot.Claims().Nodes
	for _, f := range a.Findings {
		if f.Node != nil && f.Owner != nil && owners[f.Node.Name] == nil {
			owners[f.Node.Name] = f.Owner
		}
	}
	return owners
}

// withOwners sets the owner of each node that is out of service.
func (a *Assessment) withOwners(absences []*Absence) []*Absence {
	owners := a.NodeOwners()
	for _, absence := range absences {
		absence.Owner = owners[absence.Name]
	}
	return absences
}
