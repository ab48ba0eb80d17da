package main

import (
	"strings"
	"testing"

	"gpuctl/cluster"
	"gpuctl/formats/limit"
	"gpuctl/scoring"
	"gpuctl/test/expect"
)

func TestNodeNamesAreReadAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"n1\nn2\nn10\n", "\ufeffn1\r\n\r\nn2\r\nn10", "n1\rn2\rn10", "n10 n2\tn1 n1", "n[1-2], n10,\n", "n[1, 2,10]",
		"# rack 4\nn1 # n3 is fine\nn[2,10]", "\xff\xfen\x001\x00,\x00n\x002\x00\r\x00\n\x00n\x001\x000\x00",
	} {
		nodes, err := readNodeNames(strings.NewReader(text))
		expect.OK(t, err)
		expect.Equal(t, nodes, []string{"n1", "n2", "n10"})
	}
	for text, why := range map[string]string{"n[1-": "unbalanced", "n[1-999999]": "200,000 names", strings.Repeat(" ", int(limit.File)+1): "4 MiB"} {
		_, err := readNodeNames(strings.NewReader(text))
		expect.Fails(t, err, why)
	}
}

func TestAnActionTakesOnlyAFilterOfComparisons(t *testing.T) {
	expect.OK(t, checkActionFilter("name=gpu[01-08] state!=idle temp>85"))
	expect.Fails(t, checkActionFilter(" "), "is empty")
	for _, filter := range []string{"gpu1", "state=idle gpu[01-08]", "name!=", "reason= state=idle", "temp > 85"} {
		expect.Fails(t, checkActionFilter(filter), "could select too many nodes")
	}
}

func TestAFilterSaysWhichNodesItCouldNotJudge(t *testing.T) {
	node := func(name string, temp scoring.Figure) *scoring.Node {
		return &scoring.Node{Node: &cluster.Node{Machine: cluster.Machine{Name: name}}, TempCelsius: temp}
	}
	a := &scoring.Assessment{Snapshot: new(cluster.Snapshot), Nodes: []*scoring.Node{
		node("n1", scoring.Figure{Value: 90, Known: true}), node("n2", scoring.Figure{Value: 90, Known: true, Stale: true}), node("n3", scoring.Figure{}),
	}}
	expect.Equal(t, unknownNodeWarnings(a, "temp>80", a.Nodes[:2]), []string{
		"the filter left out n3, where temp is unknown or stale",
		"the filter selected n2, where temp is unknown or stale",
	})
	expect.Equal(t, unknownNodeWarnings(a, "health!=ok", a.Nodes), []string{"the filter selected n[1-3], where health is unknown or stale"})
	expect.Equal(t, unknownNodeWarnings(a, "name=n1", a.Nodes[:1]), nil)
}
