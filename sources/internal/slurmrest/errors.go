package slurmrest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
)

// These mark the errors that callers act on.
var (
	errToken   = errors.New("the token may be at fault")
	errRenewed = errors.New("the token was refused, and there is a new one")
	errBusy    = errors.New("too many requests")
	errNoPath  = errors.New("no such path")
	errNothing = errors.New("nothing found")
	errNoJob   = errors.New("no such job")
	errQuery   = errors.New("the query was not understood")
	errDenied  = errors.New("not allowed")
)

// Slurm's numbers for its errors, from slurm_errno.h.
const (
	codeUnspecified    = -1
	codeAuthentication = 1007
	codeAccessDenied   = 2002
	codeInvalidUser    = 2010
	codeInvalidJob     = 2017
	codeHungUp         = 5005
	codeFirstAuth      = 6000 // to 6999
	codeNoDatabase     = 7000
	codeInvalidQuery   = 9000
	codeUnparsed       = 9001
	codeNothingFound   = 9003
	codeFirstData      = 9200 // to 9299
)

// checkReply returns an error if a reply cannot be trusted. The status is not enough to tell: depending
// on the version and the path, a wrong token gives 401, 500, 511 or even 200, together with an empty list.
func (c *Client) checkReply(status int, r *reply, readErr error, t token) error {
	if len(r.errors) > 0 && r.errors[0] != (apiError{}) {
		return c.problemError(r.errors[0], t)
	}
	message := fmt.Sprint(status, " ", cmp.Or(t.quote(c.base.Hide(r.text)), http.StatusText(status)))
	switch {
	case status == http.StatusUnauthorized, status == http.StatusNetworkAuthenticationRequired, status >= 500 && strings.HasPrefix(r.text, "Authentication"):
		return c.refused(t, message)
	case status == http.StatusForbidden:
		return cluster.Marked(errToken, fmt.Sprintf("%s forbids this to %s (%s); ask its administrator for access", c.base, t.user, message))
	case status == http.StatusNotFound:
		return cluster.Marked(errNoPath, fmt.Sprintf("%s no longer serves this version of the API; gpuctl will look for another", c.base))
	case status >= 300 && status < 400:
		return fmt.Errorf("%s answers with a redirect (%d), which gpuctl does not follow; set slurmrestd.url to slurmrestd's own address", c.base, status)
	case status != http.StatusOK:
		return fmt.Errorf("%s answers %s; check that slurmrestd is up", c.base, message)
	case errors.Is(readErr, io.EOF), errors.Is(readErr, io.ErrUnexpectedEOF):
		return fmt.Errorf("the reply of %s was cut short", c.base)
	case errors.Is(readErr, errNotJSON), readErr == nil && !r.isSlurmrestd:
		return fmt.Errorf("%s does not look like slurmrestd (%s); check slurmrestd.url", c.base, message)
	case readErr != nil:
		return fmt.Errorf("the reply of %s cannot be read: %s", c.base, t.quote(c.base.Hide(readErr.Error())))
	default:
		return nil
	}
}

func (c *Client) problemError(p apiError, t token) error {
	message := t.quote(c.base.Hide(p.String()))
	code := p.code()
	unanswered := code == codeUnspecified || code == codeHungUp // 22.05 and 24.05 give only these codes for a bad token
	switch {
	case code == codeAuthentication, code >= codeFirstAuth && code < codeFirstAuth+1000, (unanswered || code == codeNoDatabase) && t.expired():
		return c.refused(t, message)
	case unanswered:
		return cluster.Marked(errToken, fmt.Sprintf("slurmctld refused the token %s, or does not answer (%s); %s", c.tokens.from, message, c.tokens.advice))
	case code == codeNoDatabase:
		return cluster.Marked(errToken, fmt.Sprintf("slurmdbd refused the token %s, or does not answer (%s); if nodes can be read, check slurmdbd",
			c.tokens.from, message))
	case code == codeAccessDenied, code == codeInvalidUser:
		return cluster.Marked(errDenied, fmt.Sprintf("Slurm does not let %s do this (%s); if PrivateData is set, ask for AdminLevel=Operator", t.user, message))
	case code == codeInvalidJob:
		return cluster.Marked(errNoJob, "slurmrestd: "+message)
	case code == codeNothingFound:
		return cluster.Marked(errNothing, "slurmrestd: "+message)
	case code == codeInvalidQuery, code == codeUnparsed, code >= codeFirstData && code < codeFirstData+100:
		return cluster.Marked(errQuery, "slurmrestd: "+message)
	default:
		return errors.New("slurmrestd: " + message)
	}
}

func (c *Client) refused(t token, message string) error {
	if t.expired() {
		return cluster.Marked(errToken, fmt.Sprintf("the token %s expired %s ago; %s", c.tokens.from, textfmt.Duration(time.Since(t.expires)), c.tokens.advice))
	}
	return cluster.Marked(errToken, fmt.Sprintf("Slurm refused the token %s, as %s (%s); %s", c.tokens.from, t.user, message, c.tokens.advice))
}
