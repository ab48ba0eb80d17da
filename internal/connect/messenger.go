package connect

import (
	"context"
	"errors"

	"gpuctl/cluster"
	"gpuctl/internal/action"
	"gpuctl/internal/config"
	"gpuctl/internal/server/notify"
	"gpuctl/scoring"
	"gpuctl/sources"
)

func (c *Connection) messenger() action.Messenger {
	if c.Sources.Mode == cluster.Demo {
		return demoMessenger{c.Sources.Workshop}
	}
	return routeMessenger{c.Config.Notify, c.View.Latest}
}

// A routeMessenger sends to the notification routes of the user's own config.
type routeMessenger struct {
	settings config.Notify
	latest   func() *scoring.Assessment
}

func (m routeMessenger) Routes() (string, error) {
	switch webhook, alertmanager, err := m.settings.URLs(); {
	case err != nil:
		return "", err
	case webhook != nil && alertmanager != nil:
		return "the webhook and Alertmanager", nil
	case webhook != nil:
		return "the webhook", nil
	case alertmanager != nil:
		return "Alertmanager", nil
	default:
		return "", notify.ErrNoRoute
	}
}

func (m routeMessenger) Send(ctx context.Context, j *cluster.Job, text string) error {
	webhook, alertmanager, err := m.settings.URLs()
	if err != nil {
		return err
	}
	opts := notify.Options{Webhook: webhook, Alertmanager: alertmanager, Latest: m.latest}
	err = notify.Announce(ctx, opts, notify.Notice{Kind: string(cluster.Tell), Subject: "job " + j.ID, Text: text, User: j.User})
	if errors.Is(err, notify.ErrPartlySent) {
		return cluster.Marked(cluster.ErrPartial, err.Error())
	}
	return err
}

// A demoMessenger sends nothing. The simulated owner answers as if called.
type demoMessenger struct{ workshop sources.Workshop }

func (demoMessenger) Routes() (string, error) {
	return "the simulated owner (the demo sends nothing)", nil
}

func (m demoMessenger) Send(_ context.Context, j *cluster.Job, _ string) error {
	if m.workshop != nil {
		_ = m.workshop.Call(j.User) // an owner who is not a contact does not answer
	}
	return nil
}
