package endpoint

import (
	"errors"
	"net/http"
	"strings"
)

// Transport returns a transport that sends each request to the URL, below its path and with its query and login.
// The client never sees those, so its errors cannot repeat them. No redirect is followed.
func (u URL) Transport(next http.RoundTripper) http.RoundTripper { return transport{u, next} }

type transport struct {
	url  URL
	next http.RoundTripper
}

func (t transport) RoundTrip(public *http.Request) (*http.Response, error) {
	whole := t.url.full()
	req := public.Clone(public.Context())
	req.Host, req.URL.Host = whole.Host, whole.Host
	req.URL.Path, req.URL.RawPath = whole.Path, whole.RawPath // a webhook's path may need its final slash
	if public.URL.Path != "" {
		req.URL.Path = strings.TrimRight(whole.Path, "/") + public.URL.Path
		req.URL.RawPath = strings.TrimRight(whole.EscapedPath(), "/") + public.URL.EscapedPath()
	}
	req.URL.RawQuery = strings.Trim(whole.RawQuery+"&"+public.URL.RawQuery, "&")
	if whole.User != nil {
		password, _ := whole.User.Password()
		req.SetBasicAuth(whole.User.Username(), password)
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		if hidden := t.url.Hide(err.Error()); hidden != err.Error() { // net/http quotes a malformed reply
			return nil, errors.New(hidden)
		}
		return nil, err
	}
	resp.Request = public
	resp.Header.Del("Location") // the client would quote one that it cannot parse
	return resp, nil
}

func (t transport) CloseIdleConnections() { (&http.Client{Transport: t.next}).CloseIdleConnections() }
