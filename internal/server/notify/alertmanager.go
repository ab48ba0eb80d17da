package notify

import (
	"context"
	"maps"
	"strconv"
	"strings"
	"time"
)

const (
	alertsPath  = "/api/v2/alerts"
	resendEvery = time.Minute
	// alertLasts is how long Alertmanager keeps an alert that is not sent again. It covers a restart of gpuctl, or a reboot of its machine.
	alertLasts = 30 * time.Minute
)

// A postableAlert is an item of POST /api/v2/alerts. See api/v2/openapi.yaml in github.com/prometheus/alertmanager.
type postableAlert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt"`
}

// An alertmanager gets every firing alert whenever they change, and once a minute. It knows an alert by its labels.
type alertmanager struct {
	poster poster
	sentAt time.Time
}

func (m *alertmanager) update(ctx context.Context, v *view, sent alerts) error {
	now := time.Now()
	due := now.Sub(m.sentAt) >= resendEvery
	current := maps.Clone(sent)
	maps.DeleteFunc(current, func(_ string, a *alert) bool { return v.status(a) != firing })
	changed := v.open(func(id, _, severity string) bool { return due || sent[id] == nil || sent[id].Severity != severity })
	if !due && len(changed) == 0 && len(current) == len(sent) {
		return nil
	}
	for _, a := range changed {
		current[a.ID] = a
	}

	var body []postableAlert
	for id, a := range sent {
		if next := current[id]; next == nil || !maps.Equal(next.labels(), a.labels()) {
			body = append(body, a.postable(now, 0))
		}
	}
	for _, a := range current {
		body = append(body, a.postable(now, alertLasts))
	}
	if len(body) > 0 {
		if err := m.poster.post(ctx, alertsPath, body); err != nil {
			return err
		}
	}
	m.sentAt = now
	clear(sent)
	maps.Copy(sent, current)
	return nil
}

// labels change only with the severity. Alertmanager's default templates put them in a message's title, so those that a user may choose are escaped.
func (a *alert) labels() map[string]string {
	labels := map[string]string{"alertname": "GpuctlFinding", "cluster": a.Cluster, "id": escape(a.ID), "rule": a.Rule, "severity": a.Severity}
	if a.Node != "" {
		labels["node"] = a.Node
	}
	return labels
}

// postable returns the alert with an end that is lasts from now. If lasts is 0, that resolves it.
func (a *alert) postable(now time.Time, lasts time.Duration) postableAlert {
	p := postableAlert{
		Labels: a.labels(), StartsAt: a.Since, EndsAt: now.Add(lasts),
		Annotations: map[string]string{
			"summary": a.Subject + ": " + a.Summary, "description": a.details(),
			"evidence": strings.Join(a.Evidence, "\n"), "impact": a.Impact, "next_step": a.NextStep,
			"verdict": a.Verdict, "owner": a.Owner, "gpus_at_stake": strconv.Itoa(a.GPUsAtStake),
		},
	}
	maps.DeleteFunc(p.Annotations, func(_, value string) bool { return value == "" })
	if p.StartsAt.After(now) { // Alertmanager refuses an alert that ends before it starts
		p.StartsAt = now
	}
	return p
}
