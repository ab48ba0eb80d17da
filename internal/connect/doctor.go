package connect

import (
	"context"
	"time"

	"gpuctl/cluster"
	"gpuctl/internal/present/doctor"
)

// Examine tries each source and each permission. If the cluster cannot be opened, that is the only check, and it has failed.
func (cn *Connector) Examine(ctx context.Context) (*cluster.Snapshot, []doctor.Check) {
	opts := ForReport(time.Hour)
	opts.journalOnly = true // it checks what this user can read
	c, err := cn.Open(ctx, opts)
	if err != nil {
		failed := doctor.Check{Name: "start", State: doctor.Failed, Detail: err.Error(), Cost: "nothing can be read"}
		return &cluster.Snapshot{Time: time.Now(), Mode: cluster.Live}, []doctor.Check{failed}
	}
	defer c.Close()
	a := c.View.Once(ctx, WithHistory.With(cluster.StorageRole, cluster.ManagedRole)...)
	return a.Snapshot, doctor.Examine(ctx, doctor.Target{
		Assessment:  a,
		Drainer:     c.Sources.Drainer,
		Journal:     c.journal,
		JournalPath: c.journal.Path,
		ReadOnly:    c.Config.ReadOnly,

		Inspector:    c.Sources.Tasks,
		HasSiteTests: len(c.Config.SiteTests()) > 0,
	})
}
