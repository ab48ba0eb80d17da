package notify

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

const (
	// The webhook gets a few messages at once, and then one in each period. That groups a storm, and does not delay a single finding.
	burstMessages, messageEvery = 4, 30 * time.Second
	// maxChanges limits the size of a request. Further changes go in the next message.
	maxChanges = 200
	// giveUpAfter is how long a change is tried.
	giveUpAfter = 12 * time.Hour
)

// These are the kinds of change.
const (
	eventOpened    = "opened"
	eventEscalated = "escalated"
	eventEnded     = "ended"
)

// A change is one thing that the webhook has not been told.
type change struct {
	Event string `json:"event"`
	*alert

	remaining string // for an end: another finding that the node still has
}

// webhookMessage is the body of a request. Slack and Mattermost read only its text.
type webhookMessage struct {
	Text     string        `json:"text"`
	Cluster  string        `json:"cluster"`
	Findings []change      `json:"findings"`
	Notice   *postedNotice `json:"notice,omitempty"`
}

// A webhook gets a finding once, again if its severity rises, and once when it ends.
type webhook struct {
	poster       poster
	log          *slog.Logger
	limiter      *rate.Limiter
	waitingSince map[string]time.Time // by ID, for the changes that have not been delivered
}

func newWebhook(p poster, log *slog.Logger) *webhook {
	return &webhook{poster: p, log: log, limiter: rate.NewLimiter(rate.Every(messageEvery), burstMessages)}
}

func (w *webhook) update(ctx context.Context, v *view, sent alerts) error {
	lowerDrained(v, sent)
	changes := w.dropExpired(ctx, findChanges(v, sent), sent)
	if len(changes) == 0 || w.limiter.Tokens() < 1 {
		return nil
	}
	changes = changes[:min(len(changes), maxChanges)]
	if err := w.poster.post(ctx, "", webhookMessage{Text: messageText(v.cluster, changes), Cluster: v.cluster, Findings: changes}); err != nil {
		return err
	}
	w.limiter.Allow() // only a message that arrived counts
	for _, c := range changes {
		c.recordIn(sent)
		delete(w.waitingSince, c.ID)
	}
	return nil
}

// findChanges returns the most urgent change first, and the ends last.
func findChanges(v *view, sent alerts) []change {
	var opened, over []change
	for _, a := range v.open(func(id, rule, severity string) bool {
		if before := sent[id]; before != nil {
			return before.Severity == warning && severity == critical
		}
		return severity == critical || !concernsOnlyUser(rule)
	}) {
		event := eventOpened
		if sent[a.ID] != nil {
			event = eventEscalated
		}
		opened = append(opened, change{Event: event, alert: a})
	}
	for _, a := range sent {
		if v.status(a) == ended {
			over = append(over, change{Event: eventEnded, alert: a, remaining: v.otherFinding(a)})
		}
	}
	byUrgency := func(a, b change) int { return compareUrgency(a.alert, b.alert) }
	slices.SortFunc(opened, byUrgency)
	slices.SortFunc(over, byUrgency)
	return append(opened, over...)
}

// concernsOnlyUser reports whether a rule's warnings are for a job's user to act on. A large cluster has many, and they would hide its faults.
func concernsOnlyUser(rule string) bool {
	return rule == "gpus-idle" || rule == "job-starved" || rule == "job-xid"
}

// lowerDrained records that a finding is no longer critical because its node was drained or set down. If the node returns to service with the fault,
// the webhook then hears of it. Any other fall in severity is not recorded, so a finding that keeps rising and falling is not repeated.
func lowerDrained(v *view, sent alerts) {
	for id, a := range sent {
		if f := v.findings[id]; f != nil && a.Severity == critical && f.Handled() && !f.Stalls() && !f.Node.InService() {
			lowered := *a
			lowered.Severity = warning
			sent[id] = &lowered
		}
	}
}

// dropExpired treats the changes that have been tried for too long as sent, and returns the others.
func (w *webhook) dropExpired(ctx context.Context, changes []change, sent alerts) (kept []change) {
	now, waitingSince := time.Now(), map[string]time.Time{}
	for _, c := range changes {
		since := cmp.Or(w.waitingSince[c.ID], now)
		if now.Sub(since) >= giveUpAfter {
			w.log.ErrorContext(ctx, "Giving up on a notification", "route", "webhook", "finding", c.ID, "event", c.Event)
			c.recordIn(sent)
			continue
		}
		waitingSince[c.ID] = since
		kept = append(kept, c)
	}
	w.waitingSince = waitingSince
	return kept
}

func (c change) recordIn(sent alerts) {
	if c.Event == eventEnded {
		delete(sent, c.ID)
	} else {
		sent[c.ID] = c.alert
	}
}
