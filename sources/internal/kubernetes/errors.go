package kubernetes

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"gpuctl/formats/limit"
)

// Kubernetes and client-go give no code for these cases, so only their messages identify them.
const (
	rbacDenialText        = " cannot "
	webhookDenialText     = "denied the request"
	execPluginErrorPrefix = "getting credentials"
)

// statusOf returns the HTTP status with which the server refused a call, or 0.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return int(refusal.ErrStatus.Code)
	}
	return 0
}

// A malformedError is a reply that a Kubernetes API server would not send.
type malformedError struct{ error }

func (e malformedError) Unwrap() error { return e.error }

// An explainedError has a message that gives the cause of a failure and how to fix it.
type explainedError struct {
	text  string
	cause error
}

func (e explainedError) Error() string { return e.text }
func (e explainedError) Unwrap() error { return e.cause }

func (c *Client) explain(err error, what string) error {
	if err == nil {
		return nil
	}
	config := c.session.Load().config
	text := withoutPasswords(describe(err, c.Context, config.Host, what))
	for _, secret := range []string{config.BearerToken, config.Password} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***") // a proxy may echo the request
		}
	}
	return explainedError{text, err}
}

func describe(err error, name, host, what string) string {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	malformed, isMalformed := errors.AsType[malformedError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	over, tooLarge := errors.AsType[*limit.Error](err)
	switch code := statusOf(err); {
	case tooLarge:
		return fmt.Sprintf("when asked to %s, %s sent a reply that gpuctl stopped reading: %v", what, name, over)
	case code == http.StatusUnauthorized:
		return fmt.Sprintf("%s refused the credentials in the kubeconfig (401): they have expired or are wrong; log in again", name)
	case code == http.StatusForbidden && strings.Contains(err.Error(), rbacDenialText): // a webhook's 403 keeps its own reason
		return forbidden(what, name)
	case code == http.StatusTooManyRequests:
		return fmt.Sprintf("%s is too busy to %s (429); try again later", name, what)
	case code != 0:
		return fmt.Sprintf("%s would not %s (%d): %.300s", name, what, code, err)
	case isMalformed && errors.Is(malformed.error, io.EOF):
		return fmt.Sprintf("when asked to %s, %s sent an empty reply; check any proxy in front of %s", what, name, host)
	case isMalformed:
		return fmt.Sprintf("when asked to %s, %s sent a broken reply (%v); check that %s is the API server", what, name, err, host)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("when asked to %s, %s did not answer in time at %s", what, name, host)
	case untrusted:
		return fmt.Sprintf("%s is not trusted (%v); check the certificate authority in the kubeconfig", host, err)
	case strings.HasPrefix(err.Error(), execPluginErrorPrefix):
		return fmt.Sprintf("the kubeconfig's login for %s failed: %v", name, err)
	default:
		return fmt.Sprintf("cannot reach %s at %s: %v", name, host, err)
	}
}

func forbidden(what, name string) string {
	return fmt.Sprintf("this account may not %s on %s (403); ask the cluster's administrator for that right", what, name)
}

// withoutPasswords removes the user and the password from every URL in text.
func withoutPasswords(text string) string {
	return regexp.MustCompile(`://[^/\s"]*@`).ReplaceAllString(text, "://")
}
