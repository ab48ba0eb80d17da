package recording

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/expect"
)

func siteUpdate(name string) cluster.Update { return cluster.Update{Site: &cluster.Site{Name: name}} }

func save(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved.rec")
	expect.OK(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestAFileCutAnywhereOpensUpToItsLastWholeEntry(t *testing.T) {
	path, names := write(t, siteUpdate("a"), siteUpdate("b"), siteUpdate("c")), []string{"a", "b", "c"}
	whole := open(t, path)
	expect.Equal(t, whole.Warning, "")
	content, err := os.ReadFile(path)
	expect.OK(t, err)
	for size := int64(len(content)) - 1; size >= 0; size-- {
		expect.OK(t, os.Truncate(path, size))
		want := 0
		for _, e := range whole.updates {
			if e.offset+int64(e.length) <= size {
				want++
			}
		}
		r, err := Open(path)
		if want == 0 {
			expect.Fails(t, err, path)
			continue
		}
		expect.OK(t, err)
		expect.Contains(t, r.Warning, path, "cut short")
		u, err := r.Update(r.Len() - 1)
		expect.OK(t, err)
		expect.Equal(t, u.Site.Name, names[want-1])
		expect.OK(t, r.Close())
	}

	content[whole.updates[2].offset+3] ^= 1
	r := open(t, save(t, content))
	expect.Equal(t, r.Len(), 2)
	expect.Contains(t, r.Warning, "is damaged")
}

func TestOtherFilesAreRefusedWithTheirPath(t *testing.T) {
	for content, why := range map[string]string{
		"": "not a gpuctl recording", "a,b\n1,2\n": "not a gpuctl recording", "gpuctl-recording x\n": "not a gpuctl recording",
		"gpuctl-recording 2\n": "in format 2, and this gpuctl reads up to format 1",
	} {
		path := save(t, []byte(content))
		_, err := Open(path)
		expect.Fails(t, err, path, why)
	}
	_, err := Open(t.TempDir())
	expect.Fails(t, err, "not a plain file")
}

func TestARecordingIsPrivateAndReplacesNothing(t *testing.T) {
	path := write(t, siteUpdate("a"))
	info, err := os.Stat(path)
	expect.OK(t, err)
	if runtime.GOOS != "windows" {
		expect.Equal(t, info.Mode().Perm(), 0o600)
	}
	_, err = Create(path, Header{}, Options{})
	expect.Fails(t, err, path, "exists")
	expect.Equal(t, open(t, path).Len(), 1)
}

func TestCredentialsAreLeftOut(t *testing.T) {
	for seen, kept := range map[string]string{
		`Get "https://ana:hunter@2@prom.example/api?query=up": EOF`: `Get "https://xxxxx@prom.example/api?query=up": EOF`,
		"http://prom.example/?api_key=abc&x=1":                      "http://prom.example/?api_key=xxxxx&x=1",
		"export HF_TOKEN=hf_abc; Authorization: Bearer abc.def":     "export HF_TOKEN=xxxxx Authorization: Bearer xxxxx",
		`{"api_key": "abc", password: def} --hf-token ghi`:          `{"api_key": "xxxxx", password: xxxxx --hf-token xxxxx`,
		"eos_token=2 ms_per_token=3.5 ms/token: 4":                  "eos_token=2 ms_per_token=3.5 ms/token: 4",
		"ssh ana@login: tokens=4096 https://example.org/a@b":        "ssh ana@login: tokens=4096 https://example.org/a@b",
	} {
		expect.Equal(t, roundTrip(t, cluster.Update{Status: &cluster.SourceStatus{Error: seen}}).Status.Error, kept)
	}
}

// A failingDisk accepts a number of writes. It fails halfway through the next, after waiting for hang if that is set.
type failingDisk struct {
	bytes.Buffer
	writes int
	hang   chan struct{}
}

func (d *failingDisk) Close() error { return nil }

func (d *failingDisk) Write(b []byte) (int, error) {
	d.writes--
	if d.writes >= 0 {
		return d.Buffer.Write(b)
	}
	if d.hang != nil {
		<-d.hang
	}
	n, _ := d.Buffer.Write(b[:len(b)/2])
	return n, syscall.ENOSPC
}

func TestAFailingDiskStopsOnlyTheRecording(t *testing.T) {
	for _, why := range []string{syscall.ENOSPC.Error(), "is too slow"} {
		synctest.Test(t, func(t *testing.T) {
			d, began := &failingDisk{writes: 4}, time.Now()
			if why == "is too slow" {
				d.hang = make(chan struct{})
			}
			r, err := start("night.rec", d, Header{Start: began}, Options{})
			expect.OK(t, err)
			for range 100 {
				r.Add(siteUpdate("a"))
			}
			expect.Fails(t, r.Close(), "night.rec", why)
			expect.Equal(t, time.Since(began) <= writeTimeout, true)
			if d.hang != nil {
				close(d.hang)
			}
			<-r.done
			expect.Equal(t, open(t, save(t, d.Bytes())).Len(), 2)
		})
	}
}
