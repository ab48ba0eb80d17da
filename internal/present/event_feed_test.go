package present_test

import (
	"testing"
	"time"

	"gpuctl/internal/present"
	"gpuctl/scoring"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func TestAFeedGivesEachEventOnce(t *testing.T) {
	minute := func(m int) time.Time { return clustertest.Noon().Add(time.Duration(m) * time.Minute) }
	event := func(m int, kind, summary string) scoring.Event {
		return scoring.Event{At: minute(m), Kind: kind, Subject: "n1", Nodes: []string{"n1"}, Summary: summary}
	}
	undated := func(m int) scoring.Event {
		e := event(m, "xid", "Xid 79")
		e.Undated = true
		return e
	}
	shared := func(subject string, nodes ...string) scoring.Event {
		return scoring.Event{At: minute(5), Kind: "finding", Subject: subject, Nodes: nodes, Summary: "down"}
	}
	type list = []scoring.Event
	for name, c := range map[string]struct {
		lists []list // at minutes 10, 20, 30 and so on
		want  []string
	}{
		"oldest first":      {[]list{{event(2, "down", "b"), event(1, "xid", "a")}, {event(2, "down", "b"), event(1, "xid", "a")}}, []string{"a", "b"}},
		"a new wording":     {[]list{{event(5, "xid", "Xid 79")}, {event(5, "xid", "Xid 79, with 45")}}, []string{"Xid 79"}},
		"an earlier time":   {[]list{{event(5, "finding", "hung for 5m")}, {event(1, "finding", "hung for 19m")}}, []string{"hung for 5m"}},
		"a better source":   {[]list{{event(5, "drain", "olga: fan")}, {event(4, "reboot", "fan")}}, []string{"olga: fan"}},
		"a failed source":   {[]list{{event(5, "job", "failed")}, {}, {event(5, "job", "failed")}}, []string{"failed"}},
		"no date":           {[]list{{undated(10)}, {undated(20)}}, []string{"Xid 79"}},
		"more nodes":        {[]list{{shared("n[1-2]", "n1", "n2")}, {shared("n[1-3]", "n1", "n2", "n3")}}, []string{"down"}},
		"accounting's date": {[]list{{event(5, "drain", "fan")}, {event(5, "drain", "fan")}, {}, {event(18, "drain", "fan")}}, []string{"fan"}},
		"the same again":    {[]list{{event(5, "xid", "Xid 79")}, {event(15, "xid", "Xid 79"), event(5, "xid", "Xid 79")}}, []string{"Xid 79", "Xid 79"}},
		"after a reboot":    {[]list{{event(5, "xid", "Xid 79")}, {event(15, "xid", "Xid 79")}}, []string{"Xid 79", "Xid 79"}},
		"a late arrival":    {[]list{{event(5, "xid", "b")}, {event(5, "xid", "b"), event(4, "xid", "a")}}, []string{"b", "a"}},
		"two at one time":   {[]list{{event(5, "finding", "a")}, {event(5, "finding", "a"), event(5, "finding", "b")}}, []string{"a", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			var feed present.EventFeed
			var got []string
			for i, events := range c.lists {
				for _, e := range feed.Next(events, minute(-60), minute(10+10*i)) {
					got = append(got, e.Summary)
				}
			}
			expect.Equal(t, got, c.want)
		})
	}
}
