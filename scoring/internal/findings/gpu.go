package findings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/fleet"
	"gpuctl/scoring/internal/xids"
)

// A gpuRule reports any GPU whose metric is above zero.
type gpuRule struct {
	name     string
	metric   cluster.GPUMetric
	effect   effect
	problem  string // a noun phrase
	evidence string // what the reading says; %v is its value
	fix      string
}

const (
	resultsMayBeWrong = "Results since the job's last checkpoint may be wrong."
	replaceGPU        = "Replace the GPU. A reset will not fix it."
)

// gpuRules are ordered most severe first.
// One cause can trigger several rules: a memory error also causes a pending remap and a request for a reset.
// A GPU therefore gets only the first rule that matches.
var gpuRules = []gpuRule{
	{
		GPULost, cluster.Lost, stalls, "lost", "the driver cannot reach it",
		rebootNeeded + " If the GPU does not come back, reseat or replace it.",
	},
	{
		RemapFailed, cluster.RemapFailed, risksJobs, "row remap failed", "a bad memory row or page could not be replaced",
		replaceGPU,
	},
	{
		SRAMThreshold, cluster.SRAMThresholdExceeded, risksJobs, "SRAM errors over the limit",
		"its uncorrectable SRAM errors are over NVIDIA's limit for an RMA",
		replaceGPU,
	},
	{
		Unrepairable, cluster.Unrepairable, risksJobs, "unrepairable memory", "it has faulty memory that the driver cannot repair",
		replaceGPU,
	},
	{
		ECC, cluster.ECCUncorrected, risksJobs, "uncorrectable ECC error", "uncorrectable memory errors since the driver loaded: %v",
		resetNeeded + " " + resultsMayBeWrong,
	},
	{
		RemapPending, cluster.RemapPending, affectsNewJobs, "row remap pending", "a bad memory row or page will be replaced at the next reset",
		resetNeeded + " Running jobs can finish first.",
	},
	{
		RepairPending, cluster.RepairPending, affectsNewJobs, "repair pending", "a faulty memory channel or TPC will be replaced at the next reset",
		resetNeeded + " Running jobs can finish first. If the repair is still pending after the reset, reboot the node.",
	},
}

// judgeGPUs runs the rules about a node's GPUs. Their order matters: a rule skips a GPU that an earlier finding explains.
func (a *assessor) judgeGPUs(n *fleet.Node) {
	for _, rule := range gpuRules {
		if !slices.ContainsFunc(n.Devices, func(g *fleet.GPU) bool { return g.Readings.Of(rule.metric).Set() }) {
			continue
		}
		a.judgeEach(n, &Finding{Rule: rule.name, effect: rule.effect, fix: rule.fix}, func(g *fleet.GPU) (s symptom) {
			if r := g.Readings.Of(rule.metric); r.Set() {
				s = symptom{fleet.Drain, rule.problem, strings.Replace(rule.evidence, "%v", fmt.Sprint(r.Value), 1), r.Origin}
			}
			return s
		})
	}
	a.judgeRecovery(n)
	a.judgeCount(n)
	incidents := slices.DeleteFunc(xids.Of(n), func(i *xids.Incident) bool { return i.Over || a.wasReset(i) })
	a.judgeXids(n, incidents)
	a.judgeDriver(n)
	a.judgeIMEX(n, incidents)
	if a.existing(brokenGPU) == nil { // a broken GPU also takes down the links of the node's other GPUs
		a.judgeNVLinks(n)
	}
	a.judgeHealthCheck(n)
	a.judgeClocks(n)
	a.judgePCIe(n)
	a.judgeCorrected(n)
	a.judgeInfoROM(n)
	a.dispute(n)
}

// brokenGPU reports whether a finding is severe enough to explain any other problem of its node's GPUs.
func brokenGPU(f *Finding) bool {
	return f.part == gpuPart && f.Verdict == fleet.Drain && f.effect > affectsNewJobs
}

// judgeCount finds missing GPUs. It compares with the scheduler's count, because the driver's count drops when a GPU disappears.
func (a *assessor) judgeCount(n *fleet.Node) {
	read := n.BestRead(cluster.GPUSubsystem, a.Now)
	expected := max(n.GPUsTotal, len(n.GPUs))
	switch {
	case read == nil || read.Count >= expected || n.Hypervisor:
		return
	case read.Partial: // a job's cgroup hides the other GPUs
		return
	case n.HasMIG() && read.Count >= len(n.GPUs): // the scheduler counts MIG slices
		return
	case len(n.GPUs) == 0 && (!a.Snapshot.Site.Operator || a.booting(n)): // no GPU was ever seen, so this login probably has no access to them
		return
	case slices.ContainsFunc(n.Devices, func(g *fleet.GPU) bool { return g.Readings.Of(cluster.Lost).Set() }):
		return
	}
	f := &Finding{
		Rule: GPUMissing, Verdict: fleet.Drain, effect: stalls, fix: gpuRules[0].fix,
		Evidence: []Evidence{{fmt.Sprintf("%s lists %d of the %d GPUs that the node should have", read.Source, read.Count, expected), read.Origin}},
	}
	var gone []*fleet.GPU
	for _, g := range n.Devices {
		if g.Missing() {
			gone = append(gone, g)
			f.Evidence = append(f.Evidence, Evidence{describe(g) + " (" + g.UUID + ") was listed earlier", read.Origin})
		}
	}
	if gone != nil {
		a.reportGPUs(gone, "missing", f)
		return
	}
	f.Node, f.Jobs, f.effect, f.part = n, gpuJobs(n, nil), risksJobs, gpuPart
	f.Summary = fmt.Sprintf("%d of %d GPUs missing", expected-read.Count, expected)
	a.report(f)
}

// judgeCorrected reports GPUs whose corrected ECC errors rise quickly.
func (a *assessor) judgeCorrected(n *fleet.Node) {
	a.judgeEach(n, &Finding{
		Rule: ECCRising, intermittent: true,
		fix: "Test the GPU when the node is empty. " +
			"These errors are corrected, so results are not affected, but an uncorrectable error often follows.",
	}, func(g *fleet.GPU) (s symptom) {
		if grown := g.Growth(cluster.ECCCorrected, time.Hour); grown > a.CorrectedPerHour {
			s = symptom{
				verdict:  fleet.Watch,
				problem:  "corrected memory errors rising",
				evidence: fmt.Sprintf("%.0f corrected errors within an hour", grown),
				origin:   g.Readings.Of(cluster.ECCCorrected).Origin,
			}
		}
		return s
	})
}

// judgeHealthCheck reports a GPU that fails its exporter's health check, if no other reading says what is wrong.
func (a *assessor) judgeHealthCheck(n *fleet.Node) {
	a.judgeEach(n, &Finding{
		Rule: Unhealthy, effect: risksJobs,
		fix: "The exporter's log and the kernel log say which check failed.",
	}, func(g *fleet.GPU) (s symptom) {
		if r := g.Readings.Of(cluster.Healthy); r.Known() && !r.Set() && !a.booting(n) {
			s = symptom{fleet.Drain, "unhealthy", "it fails the health check in the vendor's exporter", r.Origin}
		}
		return s
	})
}

func (a *assessor) judgeInfoROM(n *fleet.Node) {
	a.judgeEach(n, &Finding{
		Rule: InfoROMCorrupt,
		fix:  "Power-cycle the node when it is empty. If that does not help, ask the vendor. The GPU works, but its list of bad memory may be lost.",
	}, func(g *fleet.GPU) (s symptom) {
		if r := g.Readings.Of(cluster.InfoROMValid); r.Known() && !r.Set() {
			s = symptom{fleet.Watch, "InfoROM corrupt", "its InfoROM fails the driver's checksum", r.Origin}
		}
		return s
	})
}
