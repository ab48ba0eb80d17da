package accept

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"gpuctl/cluster"
	"gpuctl/scoring"
)

type checker struct {
	node    *scoring.Node
	results []Result
}

func (c *checker) add(check string, outcome scoring.Result, expected, found string) {
	c.results = append(c.results, Result{c.node.Name, check, outcome, expected, found})
}

// A deviceValue is the value that one device has. The value is "" if it is not known.
type deviceValue struct{ device, value string }

// checkDevices adds a check that passes if every device has the expected value.
// One wrong device fails the check, even if other devices were not read.
func (c *checker) checkDevices(check, expected string, matches func(expected, found string) bool, seen []deviceValue) {
	if expected == "" || expected == "0" {
		return
	}
	var wrong, unread []string
	for _, s := range seen {
		if s.value == "" {
			unread = append(unread, s.device)
		} else if !matches(expected, s.value) {
			wrong = append(wrong, s.device+": "+s.value)
		}
	}
	switch {
	case wrong != nil && len(wrong) == len(seen) && !slices.ContainsFunc(seen, func(s deviceValue) bool { return s.value != seen[0].value }):
		c.add(check, scoring.ResultFail, expected, seen[0].value)
	case wrong != nil:
		c.add(check, scoring.ResultFail, expected, strings.Join(wrong, ", "))
	case len(unread) == len(seen):
		c.add(check, scoring.ResultUnknown, expected, "not read")
	case unread != nil:
		c.add(check, scoring.ResultUnknown, expected, "could not be read from "+strings.Join(unread, ", "))
	default:
		c.add(check, scoring.ResultPass, expected, seen[0].value)
	}
}

// sameModel compares whole words, so "H20" does not match an H200, and "H100" matches any H100.
func sameModel(expected, found string) bool {
	words := func(s string) []string {
		return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return unicode.IsSpace(r) || r == '-' })
	}
	return !slices.ContainsFunc(words(expected), func(word string) bool { return !slices.Contains(words(found), word) })
}

// sameVersion compares whole parts of a version, so "580" matches any 580.x.y.
func sameVersion(expected, found string) bool {
	rest, ok := strings.CutPrefix(strings.ToLower(found), strings.ToLower(expected))
	return ok && (rest == "" || strings.ContainsAny(rest[:1], ".-_+ "))
}

func number(r cluster.Reading) string {
	if !r.Known() {
		return ""
	}
	return fmt.Sprint(r.Value)
}

func (o *Order) checkNode(a *scoring.Assessment, n *scoring.Node, peers []baseline) []Result {
	c, now := &checker{node: n}, a.Snapshot.Time
	gpus := func(get func(*scoring.GPU) string) (seen []deviceValue) {
		for _, g := range n.Devices {
			seen = append(seen, deviceValue{g.Label(), get(g)})
		}
		return seen
	}
	readings := func(m cluster.GPUMetric) []deviceValue {
		return gpus(func(g *scoring.GPU) string { return number(g.Readings.Of(m)) })
	}
	var count []deviceValue
	if read := n.BestRead(cluster.GPUSubsystem, now); read != nil && !read.Partial {
		present := slices.DeleteFunc(slices.Clone(n.Devices), func(g *scoring.GPU) bool { return g.Missing() || g.Readings.Of(cluster.Lost).Set() })
		count = []deviceValue{{value: fmt.Sprint(len(present))}}
	}
	c.checkDevices("gpu-count", fmt.Sprint(o.GPUs.Count), strings.EqualFold, count)
	c.checkDevices("gpu-model", o.GPUs.Model, sameModel, gpus(func(g *scoring.GPU) string { return g.Model }))
	c.checkDevices("nvlinks", fmt.Sprint(o.GPUs.NVLinks), strings.EqualFold, readings(cluster.NVLinksUp))
	c.checkDevices("pcie-lanes", fmt.Sprint(o.GPUs.PCIeLanes), strings.EqualFold, readings(cluster.PCIeWidth))

	rails := n.Rails()
	if f := o.Fabric; f.Rails > 0 || f.RateGbps > 0 {
		rails = o.checkRails(c, n.BestRead(cluster.FabricSubsystem, now) != nil)
	}
	var firmware []deviceValue
	for _, p := range rails {
		firmware = append(firmware, deviceValue{p.Name(), p.Firmware})
	}
	c.checkDevices("driver", o.Versions.Driver, sameVersion, gpus(func(g *scoring.GPU) string { return g.Driver }))
	c.checkDevices("vbios", o.Versions.VBIOS, sameVersion, gpus(func(g *scoring.GPU) string { return g.VBIOS }))
	c.checkDevices("adapter-firmware", o.Versions.Firmware, sameVersion, firmware)
	c.checkDevices("kernel", o.Versions.Kernel, sameVersion, []deviceValue{{value: n.System.Kernel}})
	c.checkCounters(peers)
	c.checkHealth(a)
	return c.results
}

// checkRails counts the ports that are up at the ordered rate or faster.
// A node may have other ports too, such as those for storage or management.
func (o *Order) checkRails(c *checker, read bool) (rails []*scoring.Port) {
	var others []string
	unread := 0 // These ports were not fully read, so they may be rails.
	for _, p := range c.node.Links {
		switch rate := p.Readings.Of(cluster.RateGbps); {
		case p.Missing():
			others = append(others, p.Name()+" is missing")
		case p.State() == "", p.Active() && !rate.Known() && o.Fabric.RateGbps > 0:
			others = append(others, p.Name()+" was not read")
			unread++
		case !p.Active():
			others = append(others, p.Name()+" is "+p.State())
		case rate.Value < o.Fabric.RateGbps:
			others = append(others, p.Name()+" is at "+number(rate)+" Gb/s")
		default:
			rails = append(rails, p)
		}
	}
	minRails := max(1, o.Fabric.Rails)
	expected := fmt.Sprint(minRails, " up")
	if o.Fabric.RateGbps > 0 {
		expected += fmt.Sprintf(" at %v Gb/s", o.Fabric.RateGbps)
	}
	found := strings.Join(append([]string{fmt.Sprint(len(rails))}, others...), "; ")
	switch {
	case !read:
		c.add("rails", scoring.ResultUnknown, expected, "not read")
	case len(rails)+unread < minRails:
		c.add("rails", scoring.ResultFail, expected, found)
	case len(rails) < minRails:
		c.add("rails", scoring.ResultUnknown, expected, found)
	default:
		c.add("rails", scoring.ResultPass, expected, fmt.Sprint(len(rails)))
	}
	return rails
}

// checkHealth ignores snoozes and requires the kernel log, because a delivery is accepted only on evidence.
func (c *checker) checkHealth(a *scoring.Assessment) {
	const expected = "no finding"
	n := c.node
	var faults, problems []string
	for _, f := range a.Findings {
		if f.On(n) {
			faults = append(faults, f.Summary)
		}
	}
	for _, read := range n.Reads {
		if read.Problem != "" && !slices.Contains(problems, read.Problem) {
			problems = append(problems, read.Problem)
		}
	}
	switch log := n.BestRead(cluster.KernelSubsystem, a.Snapshot.Time); {
	case faults != nil:
		c.add("health", scoring.ResultFail, expected, strings.Join(faults, "; "))
	case n.Health != scoring.HealthOK:
		c.add("health", scoring.ResultUnknown, expected, cmp.Or(strings.Join(problems, "; "), "its GPUs were not read"))
	case log == nil || log.Problem != "":
		c.add("health", scoring.ResultUnknown, expected, cmp.Or(strings.Join(problems, "; "), "its kernel log was not read, which needs SSH to the node"))
	case !n.MemoryHealthRead():
		c.add("health", scoring.ResultUnknown, expected, "its GPUs' memory errors were not read")
	default:
		c.add("health", scoring.ResultPass, expected, "none")
	}
}
