package notify

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gpuctl/formats/endpoint"
	"gpuctl/test/expect"
)

func TestANoticeIsEscapedOnBothRoutes(t *testing.T) {
	var chat, manager receiver
	n := Notice{Kind: "autopilot", Subject: "job 7 <!here>", Text: "See https://example.org\n@channel", User: "a.smith", Critical: true}
	for range 2 {
		expect.OK(t, n.posted("atlas").send(t.Context(), &chat, &manager))
	}
	const summary = `job 7 ‹!here›: See https[:]//example[.]org\n＠channel`
	message := take[struct {
		Text   string
		Notice postedNotice
	}](t, &chat)[0]
	expect.Equal(t, message.Text, "CRITICAL in atlas (autopilot): "+summary+"\nUser: a[.]smith")
	expect.Equal(t, message.Notice.User, "a.smith")

	posts := take[[]postableAlert](t, &manager)
	first, second := posts[0][0], posts[1][0]
	expect.Equal(t, first.Annotations["summary"], summary)
	expect.Equal(t, first.Labels["user"], "a[.]smith")
	if first.Labels["id"] == second.Labels["id"] {
		t.Error("Alertmanager would take the two notices for one")
	}
}

func TestANoticeIsTriedAFewTimes(t *testing.T) {
	for name, c := range map[string]struct {
		reply    replyError
		attempts int
	}{
		"is down":                {replyError{status: http.StatusBadGateway}, maxAttempts},
		"refuses":                {replyError{status: http.StatusNotFound}, 1},
		"asks for a short pause": {replyError{status: http.StatusTooManyRequests, retryAfter: 5 * time.Second}, maxAttempts},
		"asks for a long pause":  {replyError{status: http.StatusTooManyRequests, retryAfter: time.Hour}, 1},
	} {
		t.Run("the webhook "+name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				chat, manager := &receiver{err: &c.reply}, new(receiver)
				err := Notice{Text: "hello"}.posted("atlas").send(t.Context(), chat, manager)
				expect.Equal(t, errors.Is(err, ErrPartlySent), true)
				expect.Equal(t, chat.takeAttempts(), c.attempts)
				expect.Equal(t, manager.takeAttempts(), 1)
			})
		})
	}
}

func TestAnnounceFailsWithoutShowingTheURL(t *testing.T) {
	expect.Equal(t, errors.Is(Announce(t.Context(), Options{}, Notice{}), ErrNoRoute), true)

	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	u, err := endpoint.Parse(server.URL + secretPath)
	expect.OK(t, err)
	for _, opts := range []Options{{Webhook: &u}, {Alertmanager: &u}, {Webhook: &u, Alertmanager: &u}} {
		err := Announce(t.Context(), opts, Notice{Text: "hello"})
		if err == nil || errors.Is(err, ErrPartlySent) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("no route got the notice, and the error is %v", err)
		}
	}
}
