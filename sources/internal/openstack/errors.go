package openstack

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// A statusError is a reply whose HTTP status is not a success.
type statusError struct {
	status int
	text   string
}

func (e statusError) Error() string { return e.text }

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[statusError](err)
	return ok && refusal.status == status
}

func forbidden(err error) bool { return hasStatus(err, http.StatusForbidden) }
func absent(err error) bool    { return errors.Is(err, cluster.ErrAbsent) }

// explain turns the error of a request into a message for the operator, with secrets removed.
func (s *session) explain(of service, what string, err error) error {
	if err == nil {
		return nil
	}
	reply, answered := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	unsent, unreached := errors.AsType[*url.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	switch {
	case answered:
		text := fmt.Sprintf("%s answered %s with %d %s", of.name, what, reply.Actual, http.StatusText(reply.Actual))
		if says := shell.Summary(s.scrub(message(reply.Body))); says != "" {
			text += " (" + strings.TrimSuffix(says, ".") + ")"
		}
		return statusError{reply.Actual, text + advice(of, reply.Actual)}
	case errors.Is(err, context.DeadlineExceeded):
		return cluster.Marked(context.DeadlineExceeded, fmt.Sprintf("%s did not answer %s in time", of.name, what))
	case untrusted:
		return fmt.Errorf("%s is not trusted (%w); give its CA as cacert in clouds.yaml", of.name, unsent.Err)
	case unreached:
		return cluster.Marked(unsent.Err, fmt.Sprintf("%s cannot be reached: %s", of.name, s.scrub(unsent.Err.Error())))
	case notJSON, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s answered %s with something that is not JSON, or is cut short; check for a proxy in between", of.name, what)
	default:
		return fmt.Errorf("%s, %s: %s", of.name, what, s.scrub(err.Error()))
	}
}

func advice(of service, status int) string {
	switch {
	case status == http.StatusUnauthorized && of.name != keystone.name:
		return "; it refuses even a new token, so check that it can reach Keystone"
	case status == http.StatusNotAcceptable && of.versions != nil:
		return "; gpuctl uses microversion " + strings.Join(of.versions, " or ") + ", which needs OpenStack Rocky or later"
	case status == http.StatusTooManyRequests:
		return "; consider a longer poll.scheduler"
	case status/100 == 3:
		return "; gpuctl does not follow redirects, so correct its address in the catalog or in clouds.yaml"
	default:
		return ""
	}
}

func (s *session) scrub(text string) string {
	for _, secret := range append(s.secrets(), s.client.Token()) {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "xxxxx")
		}
	}
	return text
}

// message extracts the message from an error body. Each service wraps it differently.
func message(body []byte) string {
	var wrappers map[string]json.RawMessage
	if json.Unmarshal(body, &wrappers) != nil {
		return ""
	}
	for _, inside := range wrappers {
		var encoded string
		if json.Unmarshal(inside, &encoded) == nil { // Ironic sends JSON inside a string
			inside = []byte(encoded)
		}
		faults := make([]struct{ Message, Detail, Faultstring string }, 1)
		if json.Unmarshal(inside, &faults[0]) != nil && json.Unmarshal(inside, &faults) != nil || len(faults) == 0 {
			continue
		}
		if text := cmp.Or(faults[0].Message, faults[0].Detail, faults[0].Faultstring); text != "" {
			return strings.Join(strings.Fields(text), " ")
		}
	}
	return ""
}

// missingKeyError is the error for a reply that is valid JSON but lacks the expected key.
func missingKeyError(s service, path, key string) error {
	path, _, _ = strings.Cut(path, "?")
	return fmt.Errorf("%s answered GET %s without any %q; check its address in the catalog", s.name, path, key)
}
