package kubernetes

import (
	"context"
	"net/http"
	"time"

	"gpuctl/sources/internal/skew"
)

type dateKey struct{}

// withDate returns a context whose request leaves the date of its reply in at, since client-go keeps the headers to itself.
func withDate(ctx context.Context, at *time.Time) context.Context {
	return context.WithValue(ctx, dateKey{}, at)
}

// dating is the transport that serves [withDate].
type dating struct{ next http.RoundTripper }

func (d dating) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := d.next.RoundTrip(req)
	if at, asked := req.Context().Value(dateKey{}).(*time.Time); asked && err == nil {
		*at = skew.Date(resp.Header)
	}
	return resp, err
}
