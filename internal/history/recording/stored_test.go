package recording

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"gpuctl/cluster"
	"gpuctl/test/expect"
	"gpuctl/test/golden"
)

// storedDir holds recordings that represent the files that users already have.
const storedDir = "../../../test/compat/testdata/format1/"

// leaves calls visit with each value of a tree that is not a group, and with the path of names to it.
func leaves(tokens []token, prefix string, visit func(path string, t token)) {
	for i := 0; i < len(tokens); i += tokens[i].span() {
		path := prefix + "." + tokens[i].name
		if tokens[i].name == "" {
			path = prefix + "[]"
		}
		if tokens[i].kind == kindGroup {
			leaves(tokens[i+1:i+tokens[i].span()], path, visit)
		} else {
			visit(path[1:], tokens[i])
		}
	}
}

func treeOf(u cluster.Update) []token {
	c := &coder{originNumbers: map[*cluster.Origin]int32{}}
	entry(c, &u)
	return c.tokens
}

// A reader silently skips what it does not know. So this test encodes each update again, and checks that no value is missing.
func TestTheStoredRecordingsAreReadWhole(t *testing.T) {
	paths, err := filepath.Glob(storedDir + "*.rec")
	expect.OK(t, err)
	expect.Equal(t, len(paths) > 0, true)
	type leaf struct {
		path, text string
		number     int64
	}
	for _, path := range paths {
		r := open(t, path)
		expect.Equal(t, r.Warning, "")
		for i, at := range r.updates {
			u, err := r.Update(i)
			expect.OK(t, err)
			packed, err := r.read(at.byteRange)
			expect.OK(t, err)

			lost := map[leaf]int{}
			tally := func(by int) func(string, token) {
				return func(path string, t token) {
					if t.name == "origin" { // a position in a list whose order may change
						t.number = 0
					}
					lost[leaf{path, t.text, t.number}] += by
				}
			}
			expect.OK(t, r.decode(packed, func(c *coder) { leaves(c.tokens, "", tally(1)) }))
			leaves(treeOf(u), "", tally(-1))
			for l, n := range lost {
				if n > 0 {
					t.Fatalf("entry %d of %s has %+v, which was not read", i+1, path, l)
				}
			}
		}
	}
}

func TestGoldenNames(t *testing.T) {
	var u cluster.Update
	fill(t, reflect.ValueOf(&u).Elem(), new(int))
	kinds := map[kind]string{kindInt: "integer", kindFloat: "float", kindText: "text", kindTime: "time", kindUTC: "time", kindReading: "reading"}
	var lines []string
	leaves(treeOf(u), "", func(path string, t token) { lines = append(lines, path+" "+kinds[t.kind]) })
	for _, enum := range slices.Concat(subsystems, fabricStates, roles, markKinds, limitLevels, limitScopes, limitMeasures) {
		if enum != "" {
			lines = append(lines, fmt.Sprintf("the constant %q", enum))
		}
	}
	golden.Promised(t, "testdata/promised-names.txt", lines)
}

// An older gpuctl takes any record with a "finding" for a snooze or for its end.
func TestAClaimedFindingIsStoredUnderANameOfItsOwn(t *testing.T) {
	u := cluster.Update{Journal: &cluster.Journal{Records: []cluster.JournalRecord{{Action: cluster.Claim, Finding: "xid/n1"}}}}
	var paths []string
	leaves(treeOf(u), "", func(path string, t token) {
		if t.text == "xid/n1" {
			paths = append(paths, path)
		}
	})
	expect.Equal(t, paths, []string{"journal.records[].claimed_finding"})
	expect.Equal(t, roundTrip(t, u).Journal, u.Journal)
}
