package findings

import "gpuctl/cluster"

// SetOwners gives each finding its owner. The findings must have their final dates.
func SetOwners(found []*Finding, claims cluster.Claims) {
	for _, f := range found {
		f.Owner = owner(f, claims)
	}
}

// owner returns the claim on a finding or on its node, or nil. If both are claimed, the later claim has taken over.
// A claim on the finding itself holds only for the occurrence during which it was made.
func owner(f *Finding, claims cluster.Claims) *cluster.JournalRecord {
	var ofNode *cluster.JournalRecord
	if f.Node != nil {
		ofNode = claims.Nodes[f.Node.Name]
	}
	own := claims.Findings[f.ID]
	if own == nil || own.Time.Before(f.Since) || ofNode != nil && !ofNode.Time.Before(own.Time) {
		return ofNode
	}
	return own
}
