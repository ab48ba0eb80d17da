package prometheus

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gpuctl/internal/cluster"
	"gpuctl/internal/expect"
	"gpuctl/internal/lab"
)

// withPast starts a real Prometheus that holds the samples, on loopback.
func withPast(t *testing.T, samples string) (url string) {
	t.Helper()
	if os.Getenv("GPUCTL_LAB") == "" {
		t.Skip("needs Prometheus; scripts/test installs it")
	}
	dir := t.TempDir()
	data, empty := filepath.Join(dir, "past.txt"), filepath.Join(dir, "empty.yml")
	expect.OK(t, errors.Join(os.WriteFile(data, []byte(samples+"# EOF\n"), 0o600), os.WriteFile(empty, nil, 0o600)))
	if out, err := exec.CommandContext(t.Context(), "promtool", "tsdb", "create-blocks-from", "openmetrics", data, dir).CombinedOutput(); err != nil {
		t.Fatalf("promtool: %v\n%s", err, out)
	}
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	expect.OK(t, errors.Join(err, free.Close()))
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file="+empty, "--storage.tsdb.path="+dir, "--web.listen-address="+free.Addr().String())
	expect.OK(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	return "http://" + free.Addr().String()
}

func TestLabActivity(t *testing.T) {
	// An hour of two GPUs: at work, then idle, then unscraped, then one at work.
	now := time.Now().Truncate(time.Second)
	var samples strings.Builder
	for name, working := range map[string]float64{"DCGM_FI_DEV_GPU_UTIL": 100, "DCGM_FI_DEV_POWER_USAGE": 600, "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE": 0.5} {
		for gpu := range 2 {
			for ago := 3585; ago > 0; ago -= 30 {
				v := working
				if ago < 2700 && (ago > 900 || gpu == 1) {
					v = 0
				}
				if ago > 1800 || ago < 1000 {
					fmt.Fprintf(&samples, "%s{Hostname=\"n1\",gpu=\"%d\"} %v %d\n", name, gpu, v, now.Unix()-int64(ago))
				}
			}
		}
	}
	s := open(t, withPast(t, samples.String()))
	known := new(cluster.Snapshot).Merge(cluster.Update{Inventory: &cluster.Inventory{Origin: &cluster.Origin{}, Machines: []cluster.Machine{{Name: "n1"}}}})
	var u cluster.Update
	lab.Await(t, "Prometheus", func() (ok bool) {
		u, _ = s.Activity().Poll(t.Context(), cluster.Want{Now: now, Known: known, Window: time.Hour})
		return u.Activity != nil
	})
	var got []string
	for _, p := range u.Activity.Nodes["n1"] {
		got = append(got, fmt.Sprint(p.PeakUtilPercent, p.UtilPercent, p.TensorRatio, p.Watts))
	}
	const unknown = "NaN NaN NaN NaN"
	expect.Equal(t, u.Activity.At(1), now.Add(-time.Hour))
	expect.Equal(t, got, slices.Concat([]string{unknown},
		slices.Repeat([]string{"100 100 0.5 600"}, 3), slices.Repeat([]string{"0 0 0 0"}, 3), slices.Repeat([]string{unknown}, 3), slices.Repeat([]string{"100 50 0.25 300"}, 3)))
}
