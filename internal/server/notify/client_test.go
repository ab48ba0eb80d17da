package notify

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gpuctl/formats/endpoint"
	"gpuctl/test/expect"
)

const secretPath = "/hooks/SECRETpath/?key=SECRETquery"

func postTo(t *testing.T, handler http.HandlerFunc) error {
	t.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	u, err := endpoint.Parse(server.URL + secretPath)
	expect.OK(t, err)
	return newClient(u).post(t.Context(), "", "hello")
}

func TestAWebhooksURLIsUsedAsItIs(t *testing.T) {
	expect.OK(t, postTo(t, func(_ http.ResponseWriter, r *http.Request) {
		expect.Equal(t, r.Method+" "+r.RequestURI+" "+r.Header.Get("Content-Type"), "POST "+secretPath+" application/json")
	}))
}

func TestNoErrorShowsTheURL(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"refuses":   func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.RequestURI, http.StatusBadRequest) },
		"redirects": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.RequestURI, http.StatusFound) },
		"hangs up": func(w http.ResponseWriter, r *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				fmt.Fprint(conn, r.RequestURI, "\r\n\r\n")
				conn.Close()
			}
		},
	} {
		if err := postTo(t, handler); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("the server %s, and the error is %v", name, err)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	reply, ok := errors.AsType[*replyError](postTo(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "90")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	if !ok {
		t.Fatal("the reply was not an error")
	}
	expect.Equal(t, retryPause(1, reply), 90*time.Second)
	synctest.Test(t, func(t *testing.T) {
		expect.Equal(t, parseRetryAfter(time.Now().Add(time.Minute).UTC().Format(http.TimeFormat)), time.Minute)
		expect.Equal(t, parseRetryAfter("soon"), 0)
	})
}
