package prometheus

import (
	"context"
	"sync/atomic"
	"time"

	promapi "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"gpuctl/internal/cluster"
)

// An alignedAPI takes and gives the times of ranges by this machine's clock,
// where the server has its own. Instant queries need no such care, since they are of the server's present.
type alignedAPI struct {
	promapi.API
	ahead atomic.Int64 // the server's clock, in nanoseconds
}

// align compares the server's clock with ours, which reads now. If it cannot, the queries that follow will say why.
func (a *alignedAPI) align(ctx context.Context, now time.Time) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second) // a poll's own deadline is long
	defer cancel()
	began := time.Now().Round(0) // so that a laptop's sleep counts
	value, _, _, _ := a.Query(ctx, "time()", time.Time{})
	if theirs, ok := value.(*model.Scalar); ok {
		a.ahead.Store(int64(cluster.Skew(a.skew(), theirs.Timestamp.Time(), now, now.Add(time.Since(began)))))
	}
}

func (a *alignedAPI) skew() time.Duration { return time.Duration(a.ahead.Load()) }

// ours converts a time that a node has told the server. The node is taken to keep the server's time.
func (a *alignedAPI) ours(t time.Time) time.Time { return t.Add(-a.skew()) }

func (a *alignedAPI) alignBoots(reports []cluster.Report) {
	for i := range reports {
		if s := reports[i].System; s != nil && !s.BootedAt.IsZero() {
			s.BootedAt = a.ours(s.BootedAt)
		}
	}
}

func (a *alignedAPI) QueryRange(ctx context.Context, query string, r promapi.Range, opts ...promapi.Option) (model.Value, promapi.Warnings, promapi.Infos, error) {
	skew := a.skew()
	r.Start, r.End = r.Start.Add(skew), r.End.Add(skew)
	value, warnings, infos, err := a.API.QueryRange(ctx, query, r, opts...)
	matrix, _ := value.(model.Matrix)
	for _, series := range matrix {
		for i := range series.Values {
			series.Values[i].Timestamp = series.Values[i].Timestamp.Add(-skew)
		}
	}
	return value, warnings, infos, err
}
