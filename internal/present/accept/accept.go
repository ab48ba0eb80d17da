// Package accept checks delivered nodes against what was ordered.
package accept

import (
	"errors"
	"fmt"
	"strings"

	"gpuctl/cluster/hostlist"
	"gpuctl/internal/config/yamlfile"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// An Order describes what each node should have. A field that is left out is not checked. See docs/operate/acceptance.md.
type Order struct {
	Nodes string `yaml:"nodes"`
	GPUs  struct {
		Model     string `yaml:"model"`
		Count     int    `yaml:"count"`
		NVLinks   int    `yaml:"nvlinks"`
		PCIeLanes int    `yaml:"pcie_lanes"`
	} `yaml:"gpus"`
	Fabric struct {
		Rails    int     `yaml:"rails"`
		RateGbps float64 `yaml:"rate_gbps"`
	} `yaml:"fabric"`
	Versions struct {
		Driver   string `yaml:"driver"`
		VBIOS    string `yaml:"vbios"`
		Firmware string `yaml:"adapter_firmware"`
		Kernel   string `yaml:"kernel"`
	} `yaml:"versions"`
}

// Load reads an order. It also returns the nodes that the order names, if any.
func Load(path string) (*Order, []string, error) {
	o := new(Order)
	if err := yamlfile.ReadStrict(path, o); err != nil {
		return nil, nil, err
	}
	nodes, err := hostlist.Expand(o.Nodes)
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("%s: nodes: %w", path, err)
	case *o == Order{Nodes: o.Nodes}:
		return nil, nil, errors.New(path + " expects nothing; give it at least `gpus: {count: 8}`")
	default:
		return o, nodes, nil
	}
}

// A Result is one check of one node.
type Result struct {
	Node, Check     string
	Outcome         scoring.Result
	Expected, Found string
}

// Check checks the named nodes. If names is nil, it checks every node that has GPUs or has no scheduler.
func (o *Order) Check(a *scoring.Assessment, names []string) (results []Result) {
	peers := baselines(a.Nodes)
	for _, n := range a.Nodes {
		if names == nil && n.MayHaveGPUs() {
			results = append(results, o.checkNode(a, n, peers)...)
		}
	}
	for _, name := range names {
		if n := a.Node(name); n != nil {
			results = append(results, o.checkNode(a, n, peers)...)
		} else {
			results = append(results, Result{name, "present", scoring.ResultFail, "a node of that name", "none in " + a.Snapshot.Site.Name})
		}
	}
	return results
}

// Columns returns the columns of a result.
func Columns() []table.Column[Result] {
	text := func(key, meaning, title string, get func(Result) string) table.Column[Result] {
		return table.Column[Result]{
			Key: key, Doc: table.Text.Doc(meaning), Title: title,
			Get: func(r Result) table.Value { return table.OptionalText(get(r)) },
		}
	}
	return []table.Column[Result]{
		text("node", "the node's name", "NODE", func(r Result) string { return r.Node }),
		text("check", "what was checked", "CHECK", func(r Result) string { return r.Check }),
		text("result", "`pass`, `fail` or `unknown`", "RESULT", func(r Result) string { return r.Outcome.String() }),
		text("expected", "what was ordered", "EXPECTED", func(r Result) string { return r.Expected }),
		text("found", "what was seen", "FOUND", func(r Result) string { return r.Found }),
	}
}

// Verdict summarises the results, and reports whether all of them passed.
func Verdict(results []Result) (summary string, met bool) {
	nodes := map[scoring.Result][]string{}
	for _, r := range results {
		nodes[r.Outcome] = append(nodes[r.Outcome], r.Node)
	}
	var parts []string
	if failed := nodes[scoring.ResultFail]; failed != nil {
		parts = append(parts, "not as ordered: "+hostlist.Fold(failed))
	}
	if unknown := nodes[scoring.ResultUnknown]; unknown != nil {
		parts = append(parts, "not fully checked: "+hostlist.Fold(unknown))
	}
	if parts == nil {
		return "as ordered: " + hostlist.Fold(nodes[scoring.ResultPass]), true
	}
	return strings.Join(parts, "; "), false
}
