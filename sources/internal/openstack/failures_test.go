package openstack_test

import (
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gpuctl/cluster"
	"gpuctl/sources"
	"gpuctl/sources/internal/conformance"
	"gpuctl/test/expect"
)

const (
	logIn       = "POST /identity/v3/auth/tokens"
	listServers = "GET /compute/servers/detail"
	listHosts   = "GET /compute/os-services"
)

func TestARejectedRequestIsRetried(t *testing.T) {
	for status, logins := range map[int]int{401: 2, 429: 1, 503: 1} {
		w := newFakeCloud(t)
		w.once(listServers, headers(status, "Retry-After", "0"))
		expectSummary(t, w.open(), defaultSummary...)
		expect.Equal(t, []int{w.count(logIn), w.count(listServers)}, []int{logins, 2})
	}
}

func TestAnOlderNovaIsAskedInAnOlderVersion(t *testing.T) {
	w := newFakeCloud(t)
	usual := w.handle(listHosts, nil)
	w.handle(listHosts, func(rw http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-OpenStack-Nova-API-Version") != "2.53" {
			rw.WriteHeader(http.StatusNotAcceptable)
			return
		}
		usual(rw, r)
	})
	set := w.open()
	expectSummary(t, set, defaultSummary...)
	expectSummary(t, set, defaultSummary...)
	expect.Equal(t, w.count(listHosts), 3)
}

func TestABadReplyIsNeverAnEmptyCloud(t *testing.T) {
	for says, handler := range map[string]http.HandlerFunc{
		"refuses even a new token":                   answer(401, ""),
		"429 Too Many Requests":                      headers(429, "Retry-After", "0"),
		"(Minimum is 2.90); gpuctl uses":             answer(406, `{"computeFault": {"message": "Minimum is 2.90."}}`),
		"500 Internal Server Error (xxxxx or xxxxx)": answer(500, `{"errors": [{"detail": "`+token+` or `+password+`"}]}`),
		"(Locked)":                         answer(409, `{"error_message": "{\"faultstring\": \"Locked\"}"}`),
		"does not follow redirects":        headers(307, "Location", "/elsewhere"),
		"is not JSON":                      answer(200, "<html>Sign in</html>"),
		"is cut short":                     answer(200, ""),
		`without any "servers"`:            answer(200, `{"servers": null}`),
		"check its address":                answer(200, `{"versions": []}`),
		"a form that gpuctl does not know": answer(200, `{"servers": [{"id": 7}]}`),
		"returns nothing new":              answer(200, `{"servers": [], "servers_links": [{"rel": "next", "href": "/servers?marker=same"}]}`),
		"403 Forbidden":                    answer(403, ""),
	} {
		t.Run(says, func(t *testing.T) {
			w := newFakeCloud(t)
			w.handle(listServers, handler)
			conformance.Refused(t, w.open(), says, password, token)
		})
	}
}

func TestACloudWithNothingInItIsAnError(t *testing.T) {
	w := newFakeCloud(t)
	w.hosts()
	w.reply("GET /baremetal/v1/nodes", `{"nodes": []}`)
	conformance.Refused(t, w.open(), "lists no compute host and no bare-metal node")
	w.catalog("identity", "volumev3")
	conformance.Refused(t, w.open(), "check region_name")
	w.catalog("compute east", "compute west")
	conformance.Refused(t, w.open(), "has the regions east, west")
	w.catalog()
	conformance.Refused(t, w.open(), "name a project")
}

func TestALongPauseIsKeptAcrossPolls(t *testing.T) {
	w := newFakeCloud(t)
	w.once(listServers, headers(429, "Retry-After", "3000"))
	set := w.open()
	conformance.Refused(t, set, "Nova is limiting requests")
	asked := w.count("/compute/")
	conformance.Refused(t, set, "Nova is limiting requests")
	expect.Equal(t, w.count("/compute/"), asked)
}

func TestARefusedPasswordIsNotTriedAgainUntilItChanges(t *testing.T) {
	w := newFakeCloud(t)
	w.once(logIn, answer(401, ""))
	set := w.open()
	conformance.Refused(t, set, "wrong or have expired", password)
	_, err := poll(t, set, "cinder")
	expect.Fails(t, err, "wrong or have expired")
	expect.Equal(t, w.count(logIn), 1)
	w.credentials("username: ana, password: another")
	expectSummary(t, set, defaultSummary...)
}

func TestOneServiceFailingCostsOnlyItsOwnPart(t *testing.T) {
	w := newFakeCloud(t)
	set := w.open()
	expectSummary(t, set, defaultSummary...)
	w.handle("GET /placement/resource_providers", answer(500, ""))
	w.handle("GET /baremetal/v1/nodes", answer(406, ""))
	u, err := poll(t, set, "openstack")
	expect.Fails(t, err, "the hosts' GPUs are unknown: Placement answered", "out of date: Ironic answered", "microversion 1.42")
	expect.Equal(t, summary(u), []string{"h1 allocated 1/?", "bm idle 0/8", "i1 running 1 [h1]"})
	expect.Equal(t, u.Inventory.Machines[1].NotResponding, true)

	_, err = set.Drainer.Read(t.Context(), []string{"h1"})
	expect.OK(t, err)
	_, err = set.Drainer.Read(t.Context(), []string{"bm"})
	expect.Fails(t, err, "Ironic answered")
}

func TestAServiceThatTheCloudLacksIsAbsent(t *testing.T) {
	w := newFakeCloud(t)
	w.catalog("compute")
	set := w.open()
	expectSummary(t, set, "h1 allocated 1/?", "i1 running 1 [h1]")
	for _, feed := range []string{"cinder", "swift", "magnum"} {
		_, err := poll(t, set, feed)
		expect.Equal(t, errors.Is(err, cluster.ErrAbsent), true)
	}
	w.catalog("baremetal")
	expectSummary(t, w.open(), "bm idle 0/8")
}

func TestMistakesInTheFilesAreNamedAndNotQuoted(t *testing.T) {
	for text, says := range map[string]string{
		"":                                     "is empty",
		"clouds: {other: {}}":                  `cloud "c" not found`,
		"clouds: {c: {region_name: east}}":     "has no auth section",
		"clouds: {c: {auth: {username: ana}}}": "needs an auth_url",
		"clouds: {c: {auth: {auth_url: 'http://127.0.0.1:1'}}}":                                 "has no password, token or application credential",
		"clouds: {c: {auth: {auth_url: 'http://127.0.0.1:1', project_name: p}}}":                "needs project_domain_name",
		"clouds: {c: {auth: {auth_url: 'http://127.0.0.1:1', username: u, password: hunter2}}}": "needs user_domain_name",
		"clouds:\n  c:\n    auth: hunter2":                                                      "see line 3",
		"clouds: {c: {auth: {password: *hunter2}}}":                                             "not the YAML that OpenStack expects",
	} {
		w := newFakeCloud(t)
		expect.OK(t, os.WriteFile(w.CloudsFile, []byte(text), 0o600))
		_, err := sources.Open(t.Context(), settings(w.OpenStack))
		expect.Fails(t, err, says)
		expect.Equal(t, strings.Contains(err.Error(), "hunter"), false)
	}
}

func TestAMissingPasswordIsAskedFor(t *testing.T) {
	w := newFakeCloud(t)
	w.credentials("username: ana")
	w.handle(listHosts, answer(500, `{"error": {"message": "typed-secret"}}`))
	cfg := settings(w.OpenStack)
	cfg.Ask = func(question string, echo bool) (string, error) {
		expect.Equal(t, []any{question, echo}, []any{"Password of ana on c: ", false})
		return "typed-secret", nil
	}
	set, err := sources.Open(t.Context(), cfg)
	expect.OK(t, err)
	conformance.Refused(t, set, "Nova answered", "typed-secret")
}

func TestAPrivateCAMustBeNamed(t *testing.T) {
	w := newFakeCloud(t)
	secure := httptest.NewTLSServer(w)
	defer secure.Close()
	w.URL = secure.URL
	w.catalog("compute")
	w.credentials("username: ana, password: " + password)
	conformance.Refused(t, w.open(), "give its CA as cacert")

	ca := filepath.Join(t.TempDir(), "ca.pem")
	expect.OK(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	text, err := os.ReadFile(w.CloudsFile)
	expect.OK(t, errors.Join(err, os.WriteFile(w.CloudsFile, append(text, "    cacert: "+ca...), 0o600)))
	expectSummary(t, w.open(), "h1 allocated 1/?", "i1 running 1 [h1]")
}

func TestMistakesInTheCountsAreNamed(t *testing.T) {
	for says, counts := range map[string]map[string]float64{
		"h1 must have a whole number": {"h1": 1.5}, "names h2 twice": {"h[1-2]": 4, "h2": 8}, "openstack.host_gpus: ": {"h[1-": 4},
	} {
		_, err := sources.Open(t.Context(), settings(sources.OpenStack{Cloud: "c", CloudsFile: os.DevNull, HostGPUs: counts}))
		expect.Fails(t, err, says)
	}
}

func TestTheRegionInTheFileWinsOverTheShells(t *testing.T) {
	w := newFakeCloud(t)
	w.catalog("compute east", "baremetal west")
	t.Setenv("OS_REGION_NAME", "west")
	expectSummary(t, w.open(), "bm idle 0/8")

	text, err := os.ReadFile(w.CloudsFile)
	expect.OK(t, errors.Join(err, os.WriteFile(w.CloudsFile, append(text, "    region_name: east"...), 0o600)))
	expectSummary(t, w.open(), "h1 allocated 1/?", "i1 running 1 [h1]")
}

func TestADomainThatIsNotNeededIsIgnored(t *testing.T) {
	w := newFakeCloud(t)
	for _, auth := range []string{"username: ana, password: p, user_domain_id: default, project_domain_id: default", "token: " + token} {
		w.credentials(auth)
		expectSummary(t, w.open(), defaultSummary...)
	}
}
