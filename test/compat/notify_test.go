package compat

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/formats/endpoint"
	"gpuctl/internal/server/notify"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

// The stored finding has ended, so the webhook gets all of its fields.
func TestSentNotifications(t *testing.T) {
	const name, id = "notify-atlas.json", "gpu-lost/gpu0002"
	dir, noon := t.TempDir(), clustertest.Noon()
	expect.OK(t, os.WriteFile(filepath.Join(dir, name), read(t, name), 0o600))
	past := &cluster.Past{Findings: []*cluster.FindingRecord{{ID: id, Rule: "gpu-lost", Start: noon.Add(-time.Hour), End: noon}}}
	snapshot := new(cluster.Snapshot).Merge(cluster.Update{At: noon, Site: &cluster.Site{Name: "atlas"}, Past: past})
	a, _ := scoring.Assess(scoring.State{}, snapshot, scoring.DefaultSettings())

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var message struct{ Findings []object }
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		expect.Equal(t, json.NewDecoder(r.Body).Decode(&message), nil)
		stop()
	}))
	webhook, err := endpoint.Parse(server.URL)
	expect.OK(t, err)
	notify.Run(ctx, notify.Options{Webhook: &webhook, StateDir: dir, Latest: func() *scoring.Assessment { return a }, Log: slog.New(slog.DiscardHandler)})
	server.Close()

	stored := decoded(t, read(t, name), json.Unmarshal)["sent"].(object)["webhook"].(object)[id].(object)
	stored["event"] = "ended"
	expectAllValues(t, object{"findings": message.Findings}, object{"findings": []object{stored}})
}
