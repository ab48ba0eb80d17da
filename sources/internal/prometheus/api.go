package prometheus

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promapi "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"gpuctl/cluster"
	"gpuctl/formats/limit"
)

// errIncomplete marks a reply that may lack series, because the server could not reach all of its storage.
var errIncomplete = errors.New("incomplete reply")

// partialAsWarning adds a warning to a reply that VictoriaMetrics marks as partial. Other servers report a partial reply with a warning.
type partialAsWarning struct{ api.Client }

func (c partialAsWarning) Do(ctx context.Context, req *http.Request) (*http.Response, []byte, error) {
	resp, body, err := c.Client.Do(ctx, req)
	// This cannot match inside a JSON string, where quotes are escaped.
	if before, after, partial := bytes.Cut(body, []byte(`"isPartial":true`)); partial {
		body = slices.Concat(before, []byte(`"warnings":["some storage nodes did not answer"]`), after)
	}
	return resp, body, err
}

// incomplete returns an error that matches errIncomplete if a reply has a warning.
func (s *Source) incomplete(warnings promapi.Warnings) error {
	for _, warning := range warnings {
		if !strings.HasPrefix(warning, "PromQL info:") { // late releases of Prometheus 2 list their hints among the warnings
			return cluster.Marked(errIncomplete, fmt.Sprintf("the reply of %s is incomplete (%s); check the stores behind it", s.address, shorten(warning)))
		}
	}
	return nil
}

// query runs instant queries and joins their samples. A zero time means the server's current time.
// If the error matches errIncomplete, the samples that did arrive are returned too.
func (s *Source) query(ctx context.Context, at time.Time, queries ...string) (all model.Vector, incomplete error) {
	for _, query := range queries {
		samples, warnings, err := s.queryOne(ctx, at, query)
		if err != nil {
			return nil, err
		}
		if incomplete == nil {
			incomplete = s.incomplete(warnings)
		}
		all = append(all, samples...)
	}
	return all, incomplete
}

func (s *Source) queryOne(ctx context.Context, at time.Time, query string) (model.Vector, promapi.Warnings, error) {
	ctx, cancel := context.WithTimeout(ctx, s.queryTimeout)
	defer cancel()
	value, warnings, _, err := s.api.Query(ctx, query, at)
	samples, ok := value.(model.Vector)
	if err != nil || !ok {
		return nil, nil, s.describeError(ctx, err)
	}
	for _, sample := range samples {
		if name, tagged := sample.Metric[nameLabel]; tagged {
			sample.Metric[model.MetricNameLabel] = name
			delete(sample.Metric, nameLabel)
		}
	}
	return samples, warnings, nil
}

// rangeTimeout is a little longer than Prometheus's own default timeout for a query.
const rangeTimeout = 3 * time.Minute

// queryRange runs a range query. Its times, and those of its result, are by this machine's clock. Both ends must be a [clock.floor] of the step.
// An incomplete reply is an error, because there is no way to tell what a sum or a mean has left out.
func (s *Source) queryRange(ctx context.Context, query string, r promapi.Range) (model.Matrix, error) {
	ctx, cancel := context.WithTimeout(ctx, rangeTimeout)
	defer cancel()
	skew := s.clock.skew()
	r.Start, r.End = r.Start.Add(skew), r.End.Add(skew)
	value, warnings, _, err := s.api.QueryRange(ctx, query, r)
	matrix, ok := value.(model.Matrix)
	if err != nil || !ok {
		return nil, s.describeError(ctx, err)
	}
	if err := s.incomplete(warnings); err != nil {
		return nil, err
	}
	for _, series := range matrix {
		for i := range series.Values {
			series.Values[i].Timestamp = series.Values[i].Timestamp.Add(-skew)
		}
	}
	return matrix, nil
}

// pointOf returns the index of a sample among the points of a range.
func pointOf(sample model.SamplePair, r promapi.Range) (point int, within bool) {
	offset := sample.Timestamp.Time().Sub(r.Start).Round(r.Step)
	return int(offset / r.Step), offset >= 0 && offset <= r.End.Sub(r.Start)
}

// describeError turns the error of a query into one that names the likely cause and its fix.
func (s *Source) describeError(ctx context.Context, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	urlErr, unreached := errors.AsType[*url.Error](err)
	apiErr, answered := errors.AsType[*promapi.Error](err)
	_, tooLarge := errors.AsType[*limit.Error](err)
	switch {
	case tooLarge:
		return fmt.Errorf("gpuctl stopped reading the reply of %s: %w; if it holds other clusters too, set prometheus.selector", s.address, err)
	case untrusted:
		return fmt.Errorf("the certificate of %s is not trusted (%w); for a private CA, set prometheus.ca_file", s.address, urlErr.Err)
	case unreached && strings.Contains(err.Error(), "remote error: tls"):
		return fmt.Errorf("%s refused the TLS handshake (%w); if it wants a client certificate, set prometheus.cert_file and key_file",
			s.address, urlErr.Err)
	case unreached:
		return fmt.Errorf("cannot reach %s (%w); check that Prometheus is up and that the URL is right", s.address, urlErr.Err)
	case ctx.Err() != nil:
		return fmt.Errorf("%s did not answer in time; check its load", s.address)
	case answered && (strings.HasSuffix(apiErr.Msg, ": 401") || strings.HasSuffix(apiErr.Msg, ": 403")):
		return fmt.Errorf("%s refused the login (%s); check prometheus.bearer_token_file, or username and password_file, and any tenant in prometheus.headers",
			s.address, apiErr.Msg)
	case answered && serverReason(apiErr) != "":
		return fmt.Errorf("%s could not run a query: %s", s.address, shorten(serverReason(apiErr)))
	default:
		//nolint:errorlint // err may be nil
		return fmt.Errorf("%s does not look like Prometheus (%v); check the URL's path and any login it needs", s.address, err)
	}
}

// serverReason returns the server's own reason for not running a query. It returns "" if the reply is not in the format of the Prometheus API.
func serverReason(err *promapi.Error) string {
	if !slices.Contains([]promapi.ErrorType{promapi.ErrClient, promapi.ErrServer, promapi.ErrBadResponse}, err.Type) {
		return err.Msg
	}
	var reply struct{ Status, Error string }
	if json.Unmarshal([]byte(err.Detail), &reply) != nil || reply.Status != "error" {
		return ""
	}
	return reply.Error
}

// shorten removes the middle of a long message. VictoriaMetrics quotes the whole query before it gives the cause.
func shorten(message string) string {
	const head, tail = 60, 240
	runes := []rune(message)
	if len(runes) <= head+tail {
		return message
	}
	return string(runes[:head]) + " … " + string(runes[len(runes)-tail:])
}
