package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"
)

const (
	// A notice is tried maxAttempts times on each route, unless the receiver needs a pause of over maxNoticePause.
	maxAttempts, maxNoticePause = 3, 10 * time.Second
	// maxNoticeRunes limits a notice's text, which may join several pieces of text from the cluster.
	maxNoticeRunes = 3 * maxTextRunes
)

var (
	// ErrNoRoute means that the config names no route.
	ErrNoRoute = errors.New("no notification route is set; set notify.webhook or notify.alertmanager in the config")
	// ErrPartlySent means that one route got a notice, and the other did not.
	ErrPartlySent = errors.New("only one of the two routes got the message")
)

// A Notice is a message that is sent once. Unlike a finding, it has no end. Its fields are plain text, which [Announce] escapes.
type Notice struct {
	Kind     string // one word, such as "autopilot"
	Subject  string // the node or the job that it is about
	Text     string // one paragraph
	User     string // the user whom it concerns, if any
	Critical bool
}

// A postedNotice is a notice as it is sent. Its JSON names are promised. The user is exact, for routing. The subject and the text are escaped.
type postedNotice struct {
	ID       string    `json:"id"` // is the same in each attempt
	Kind     string    `json:"kind"`
	Severity string    `json:"severity"`
	Subject  string    `json:"subject"`
	Text     string    `json:"text"`
	User     string    `json:"user,omitempty"`
	Time     time.Time `json:"time"`

	cluster string
}

// Announce sends a notice to each route, and returns when all have got it or have failed. That takes under a minute.
// It returns [ErrNoRoute] if there is no route. Of the options, it needs only the routes, and Name or Latest.
// Its errors have none of the URLs' secrets.
func Announce(ctx context.Context, opts Options, n Notice) error {
	var webhook, alertmanager poster
	if opts.Webhook != nil {
		webhook = newClient(*opts.Webhook)
	}
	if opts.Alertmanager != nil {
		alertmanager = newClient(*opts.Alertmanager)
	}
	name := opts.Name
	if opts.Latest != nil {
		name = cmp.Or(opts.Latest().Snapshot.Site.Name, name)
	}
	return n.posted(name).send(ctx, webhook, alertmanager)
}

func (n Notice) posted(clusterName string) *postedNotice {
	severity := "info"
	if n.Critical {
		severity = critical
	}
	return &postedNotice{
		ID: rand.Text(), Kind: n.Kind, Severity: severity, Subject: escape(n.Subject), Text: escapeUpTo(n.Text, maxNoticeRunes),
		User: n.User, Time: time.Now().UTC().Truncate(time.Second), cluster: clusterName,
	}
}

// send posts to both routes at once, so that one that is down does not delay the other. A route that is not used is nil.
func (n *postedNotice) send(ctx context.Context, webhook, alertmanager poster) error {
	if webhook == nil && alertmanager == nil {
		return ErrNoRoute
	}
	var webhookErr, alertmanagerErr error
	var sending sync.WaitGroup
	if webhook != nil {
		sending.Go(func() { webhookErr = deliver(ctx, webhook, "the webhook", "", n.message()) })
	}
	if alertmanager != nil {
		sending.Go(func() {
			alertmanagerErr = deliver(ctx, alertmanager, "Alertmanager", alertsPath, []postableAlert{n.alert()})
		})
	}
	sending.Wait()
	err := cmp.Or(webhookErr, alertmanagerErr)
	switch {
	case err == nil || webhook == nil || alertmanager == nil:
		return err
	case webhookErr != nil && alertmanagerErr != nil:
		return fmt.Errorf("%w; %w", webhookErr, alertmanagerErr)
	default:
		return fmt.Errorf("%w: %w", ErrPartlySent, err)
	}
}

func deliver(ctx context.Context, p poster, route, path string, body any) error {
	for attempt := 1; ; attempt++ {
		err := p.post(ctx, path, body)
		if err == nil {
			return nil
		}
		if pause := retryPause(attempt, err); attempt == maxAttempts || pause > maxNoticePause || !sleep(ctx, pause) {
			return fmt.Errorf("send to %s: %w", route, err)
		}
	}
}

func (n *postedNotice) summary() string {
	if n.Subject == "" {
		return n.Text
	}
	return n.Subject + ": " + n.Text
}

func (n *postedNotice) message() webhookMessage {
	heading := "NOTICE"
	if n.Severity == critical {
		heading = "CRITICAL"
	}
	text := fmt.Sprintf("%s in %s (%s): %s", heading, escape(n.cluster), escape(n.Kind), n.summary())
	if n.User != "" {
		text += "\nUser: " + escape(n.User)
	}
	return webhookMessage{Text: text, Cluster: n.cluster, Findings: []change{}, Notice: n}
}

// alert has the ID as a label, because Alertmanager would take two notices with the same labels for one.
func (n *postedNotice) alert() postableAlert {
	labels := map[string]string{
		"alertname": "GpuctlNotice", "cluster": n.cluster, "id": n.ID, "kind": n.Kind, "severity": n.Severity, "subject": n.Subject, "user": escape(n.User),
	}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	return postableAlert{
		Labels: labels, StartsAt: n.Time, EndsAt: n.Time.Add(alertLasts),
		Annotations: map[string]string{"summary": n.summary(), "description": n.Text},
	}
}
