package limit_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/formats/limit"
	"gpuctl/test/expect"
)

const mebibyte = 1 << 20

func TestAReaderAcceptsTheLimitAndRejectsOneByteMore(t *testing.T) {
	text := strings.Repeat("x", 100)
	expect.OK(t, iotest.TestReader(limit.NewReader(strings.NewReader(text), 100), []byte(text)))

	r := limit.NewReader(iotest.DataErrReader(strings.NewReader(text)), 99)
	got, err := io.ReadAll(r)
	expect.Fails(t, err, "over the limit")
	expect.Equal(t, len(got), 99)
	r.Renew()
	_, err = io.ReadAll(r)
	expect.Fails(t, err, "over the limit")
}

func TestARenewedLimitHoldsForEachPart(t *testing.T) {
	r := limit.NewReader(strings.NewReader(strings.Repeat("x", 100)), 10)
	for range 5 {
		_, err := io.CopyN(io.Discard, r, 10)
		expect.OK(t, err)
		r.Renew()
	}
	_, err := io.CopyN(io.Discard, r, 11)
	expect.Fails(t, err, "over the limit")
}

func TestAFileThatIsTooLargeIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "weights.bin")
	expect.OK(t, os.WriteFile(path, make([]byte, mebibyte), 0o600))
	text, err := limit.ReadFile(path, mebibyte)
	expect.OK(t, err)
	expect.Equal(t, len(text), mebibyte)

	expect.OK(t, os.Truncate(path, mebibyte+1))
	_, err = limit.ReadFile(path, mebibyte)
	expect.Fails(t, err, path, "over the limit of 1 MiB")
	_, unread := errors.AsType[*fs.PathError](err)
	expect.Equal(t, unread, true)
}

func TestAReplyThatIsTooLargeIsNotWaitedFor(t *testing.T) {
	endless := func(w io.Writer) {
		for chunk, err := make([]byte, 64<<10), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	}
	for name, handler := range map[string]http.HandlerFunc{
		"endless":  func(w http.ResponseWriter, _ *http.Request) { endless(w) },
		"declared": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "2000000") },
		"compressed": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			_, _ = packed.Write(make([]byte, 2*mebibyte))
			_ = packed.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(handler)
			defer server.Close()
			req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
			expect.OK(t, err)
			resp, err := limit.Transport(server.Client().Transport, mebibyte).RoundTrip(req)
			expect.OK(t, err)
			defer resp.Body.Close()
			n, err := io.Copy(io.Discard, resp.Body)
			expect.Fails(t, err, "over the limit of 1 MiB")
			expect.Equal(t, n <= mebibyte, true)
		})
	}
}

func TestAListMayHaveAMillionItems(t *testing.T) {
	expect.OK(t, limit.CheckItems(limit.Items))
	expect.Fails(t, limit.CheckItems(limit.Items+1), "over the limit of 1,000,000 items")
}

func TestTheLimitsAreDocumented(t *testing.T) {
	doc, err := os.ReadFile("../../docs/reference/limits.md")
	expect.OK(t, err)
	items, names := textfmt.Count(limit.Items, "item"), textfmt.Count(hostlist.MaxNames, "name")
	for _, value := range []any{limit.Reply, limit.Stream, limit.File, limit.ModelFile, items, names} {
		expect.Contains(t, string(doc), fmt.Sprint("| ", value))
	}
}
