package probes

import (
	"slices"
	"strings"
	"unicode"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/judge"
)

var (
	// Kernel images show what is installed under any package manager. Module directories do not, because they outlive their kernels.
	kernels = script("kernels", cluster.OnNodes, `
echo "running=$(uname -r)"
for f in /boot/vmlinuz-*; do [ -f "$f" ] && echo "installed=${f##*/vmlinuz-}"; done
for f in /lib/modules/*/vmlinuz; do [ -f "$f" ] && f=${f%/*} && echo "installed=${f##*/}"; done`)

	// The probe never opens a device. The firmware's tables show a BMC even if no driver is loaded.
	bmc = script("bmc", cluster.OnNodes, `
echo "uid=$(id -u)"
for d in /dev/ipmi[0-9]* /dev/ipmi/* /dev/ipmidev/*; do
  [ -e "$d" ] || continue
  mode=$(stat -Lc '%a %u %g' "$d") || exit
  echo "device=$mode $d"
  { [ -r "$d" ] || [ -w "$d" ]; } && echo "usable=$d"
done
for d in /sys/firmware/dmi/entries/38-* /sys/bus/acpi/devices/IPI0001*; do [ -e "$d" ] && echo "interface=$d"; done`)

	// BlueField's network functions have the PCI ids 15b3:a2dX, and its management ones 15b3:c2dX.
	dpu = script("dpu", cluster.OnNodes, `
set -- /sys/bus/pci/devices/*/vendor
[ -r "$1" ] || { echo "the PCI devices cannot be listed" >&2; exit 1; }
for v in $(grep -l 0x15b3 "$@"); do grep -E '^0x[ac]2d' "${v%vendor}device"; done | sort -u | sed 's/^/bluefield=/'
for d in /dev/rshim* /sys/class/net/tmfifo_net*; do [ -e "$d" ] && echo "door=${d##*/}"; done`)
)

func hostRules() []rule {
	return []rule{{
		id: "security.kernel-current", probes: []cluster.Probe{kernels},
		remedy: "Drain and reboot the nodes that have a newer kernel installed, or remove a kernel that is not meant to run.",
		judge: func(s *site) judge.Outcome {
			return s.onReplies("no newer kernel is waiting for a reboot", kernels, newestKernel)
		},
	}, {
		id: "security.bmc-closed", probes: []cluster.Probe{bmc},
		remedy: "Let only root open /dev/ipmi*. Where tenants have root, turn off the host's interface in the BMC's own settings.",
		judge: func(s *site) judge.Outcome {
			return s.onReplies("tenants have no IPMI device to use (the BMC's network was not examined)", bmc, s.bmcClosed)
		},
	}, {
		id: "security.dpu-closed", probes: []cluster.Probe{dpu},
		remedy: "Put each BlueField into zero-trust mode, stop the rshim service on its host, and declare profile.dpu_zero_trust.",
		judge:  func(s *site) judge.Outcome { return s.onReplies("", dpu, s.dpuClosed) },
	}}
}

func newestKernel(r reply) judge.Outcome {
	flavour := func(release string) []string {
		return strings.FieldsFunc(release, func(c rune) bool { return !unicode.IsLetter(c) })
	}
	running := r.first("running")
	if !r.has("installed") || numbers(running) == nil {
		return r.unknown("no installed kernel can be seen in /boot or /lib/modules")
	}
	parts := []judge.Outcome{r.pass("it runs %s", running)}
	for _, k := range r.facts["installed"] {
		switch {
		case slices.Compare(numbers(k), numbers(running)) <= 0:
		case slices.Equal(flavour(k), flavour(running)):
			parts = append(parts, r.fail("it runs %s, and %s is installed", running, k))
		default:
			parts = append(parts, r.unknown("it runs %s, and %s is newer but of another flavour", running, k))
		}
	}
	return all(parts...)
}

func (s *site) bmcClosed(r reply) judge.Outcome {
	// What root or an administrator may open says nothing about what a tenant may.
	tenant := r.first("uid") != "0" && s.runsSlurm() && !s.Snapshot.Site.Operator
	var shared string
	for _, device := range r.facts["device"] {
		w := words(device, 4)
		mode := "000" + w[0]
		if mode[len(mode)-1] > '1' {
			return r.fail("%s is open to every user", w[3])
		}
		if w[1] != "0" || w[2] != "0" && mode[len(mode)-2] > '1' {
			shared = w[3]
		}
	}
	switch root := s.declared.Profile.TenantsRoot; {
	case tenant && r.has("usable"):
		return r.fail("%s is open to this user, who is not an administrator", r.first("usable"))
	case !r.has("device") && !r.has("interface"):
		return r.pass("it has no IPMI interface")
	case root == "yes" && r.has("device"):
		return attested(r.fail("it has an IPMI device, and tenants have root"))
	case root == "yes":
		return r.unknown("it has an IPMI interface, whose driver a tenant with root could load")
	case root == "":
		return r.unknown("root can reach its BMC; declare profile.tenants_have_root")
	case shared != "" && !tenant:
		return r.unknown("%s is open to more than root; run gpuctl as a tenant to check", shared)
	default:
		return attested(r.pass("tenants cannot open its IPMI device"))
	}
}

func (s *site) dpuClosed(r reply) judge.Outcome {
	switch trust := s.declared.Profile.DPUZeroTrust; {
	case r.has("door"):
		return r.fail("%s gives access to its DPU", r.first("door"))
	case !r.has("bluefield"):
		return r.exempt("there is no BlueField DPU")
	case trust == "yes":
		return attested(r.pass("there is no rshim device, and zero-trust mode is declared"))
	case trust == "no":
		return attested(r.fail("its DPU is declared not to be in zero-trust mode, so root can start rshim"))
	default:
		return r.unknown("there is no rshim device, but root could make one; declare profile.dpu_zero_trust")
	}
}
