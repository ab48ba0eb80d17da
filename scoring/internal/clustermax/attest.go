package clustermax

import (
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/judge"
)

// commercial lists the criteria that apply only to a cluster for rent, besides the categories pricing and partnerships.
var commercial = []string{
	"security.government-ready", "lifecycle.upfront-terms", "lifecycle.fair-exit", "lifecycle.on-time-handover", "reliability.uptime-contract",
	"availability.scale-record", "availability.capacity-plan", "availability.purchase-roadmap",
	"availability.blackwell-dates", "availability.amd-dates", "availability.regions",
}

// betweenTenants lists the criteria that apply only with several tenants.
var betweenTenants = []string{"security.roce-segmentation", "security.tenant-boundary", "security.metrics-isolation", "security.host-hardware-boundary"}

// MayBeExempt reports whether the criterion's rule allows a person to attest that it does not apply.
func (c *Criterion) MayBeExempt() bool { return strings.Contains(c.Rule, "N/A") }

// ExemptBy returns why a profile exempts a criterion that only a person can answer, or "" if it does not.
func (c *Criterion) ExemptBy(profile judge.Profile) string {
	switch {
	case profile.Operator == "in-house" && (c.Category == "pricing" || c.Category == "partnerships" || slices.Contains(commercial, c.ID)):
		return "this check is for providers, and the cluster is declared in-house"
	case profile.Tenants == "one" && slices.Contains(betweenTenants, c.ID):
		return "the cluster is declared to have one tenant"
	default:
		return ""
	}
}

// attested judges a criterion that only a person can answer, unless the profile or the hardware exempts it.
func (a *assessor) attested(c *Criterion) judge.Outcome {
	if why := c.ExemptBy(a.Declared.Profile); why != "" {
		return judge.Exempt(nil, "%s", why).MarkAttested()
	}
	// An attested pass overrides the exemption and a fail does not, so that losing either piece of evidence never raises a score.
	attestation, ok := a.Declared.Attestations[c.ID]
	if o := a.lacksHardwareFor(c.ID); o.Result == judge.NotApplicable && (attestation.Result != judge.Pass || !attestation.InForce(a.Now)) {
		return o
	}
	switch seen, probed := a.probed[c.ID]; {
	case seen.Result == judge.Fail: // an attestation never overrides a measured failure
		return seen
	case !ok && probed && a.Snapshot.Site.Runs("kubernetes"):
		seen.Evidence += "; the rest needs an attestation (gpuctl score --ask)"
		return seen
	case !ok:
		return unknown("needs an attestation; answer it with gpuctl score --ask")
	case attestation.Result != judge.Fail && !attestation.InForce(a.Now):
		return judge.Undecided("the attestation (%s) was valid until %s", &attestation.Statement, attestation.Until().AddDate(0, 0, -1).Format(time.DateOnly))
	default:
		origin := &cluster.Origin{Source: "attestation", Via: attestation.Reference, At: attestation.Date}
		return judge.Outcome{Result: attestation.Result, Evidence: "attested by " + attestation.String(), Origin: origin, Attested: true}
	}
}

// lacksHardwareFor exempts a criterion if every node in service is known to lack the hardware that it is about.
func (a *assessor) lacksHardwareFor(id string) judge.Outcome {
	none := func(what string, sub cluster.Subsystem, may func(*fleet.Node) bool) judge.Outcome {
		unsure := func(n *fleet.Node) bool {
			l := n.BestRead(sub, a.Now)
			return l == nil || !a.recent(l.Origin) || may(n)
		}
		if len(a.Serving) == 0 || !judge.NodeListFresh(a.Fleet) || slices.ContainsFunc(a.Serving, unsure) {
			return judge.Outcome{}
		}
		return judge.Exempt(a.Serving[0].BestRead(sub, a.Now).Origin, "no node in service has %s", what)
	}
	portsOtherThan := func(layer string) func(*fleet.Node) bool {
		return func(n *fleet.Node) bool {
			return slices.ContainsFunc(n.Ports, func(p cluster.KnownPort) bool { return p.LinkLayer != layer })
		}
	}
	gpusOtherThan := func(vendor string) func(*fleet.Node) bool {
		return func(n *fleet.Node) bool {
			return len(n.GPUs) == 0 || slices.ContainsFunc(n.GPUs, func(g cluster.KnownGPU) bool { return !strings.HasPrefix(g.Model, vendor) })
		}
	}
	switch id {
	case "security.roce-segmentation":
		return none("a RoCE port", cluster.FabricSubsystem, portsOtherThan("InfiniBand"))
	case "security.ufm-hardening":
		return none("an InfiniBand port", cluster.FabricSubsystem, portsOtherThan("Ethernet"))
	case "partnerships.amd-status":
		return none("an AMD GPU", cluster.GPUSubsystem, gpusOtherThan("NVIDIA"))
	case "partnerships.nvidia-status":
		return none("an NVIDIA GPU", cluster.GPUSubsystem, gpusOtherThan("AMD"))
	default:
		return judge.Outcome{}
	}
}
