//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gpuctl/test/expect"
)

// unitSettings returns the last value of each setting in some files of deploy.
func unitSettings(t *testing.T, names ...string) map[string]string {
	t.Helper()
	settings := map[string]string{}
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join(deploy, name))
		expect.OK(t, err)
		for line := range strings.Lines(string(text)) {
			if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && !strings.HasPrefix(key, "#") {
				settings[key] = value
			}
		}
	}
	return settings
}

// In systemd.exec(5), nearly every way of hardening a unit implies NoNewPrivileges. So this lists the few that do not.
func TestTheDropInForActingAllowsSudo(t *testing.T) {
	harmless := []string{"ProtectSystem", "ProtectControlGroups", "ProtectHome", "PrivateTmp"}
	settings := unitSettings(t, "gpuctl-serve.service", "gpuctl-serve-act.conf")
	for key, value := range settings {
		hardens := slices.ContainsFunc([]string{"NoNew", "Protect", "Private", "Restrict", "Lock", "SystemCall", "MemoryDeny", "Dynamic"},
			func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		if hardens && value != "no" && !slices.Contains(harmless, key) {
			t.Errorf("%s=%s stops sudo", key, value)
		}
	}
	expect.Equal(t, settings["CapabilityBoundingSet"], "~")
	expect.Equal(t, strings.Replace(settings["ExecStart"], " --act", "", 1), unitSettings(t, "gpuctl-serve.service")["ExecStart"])
}
