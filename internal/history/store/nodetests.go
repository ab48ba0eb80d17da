package store

import "gpuctl/cluster"

// saveTests adds the results that are not stored yet. A result that is unknown does not hide an earlier pass or failure.
func (t *txn) saveTests(results []cluster.TestResult) {
	const replace = `UPDATE tests SET latest = 0 WHERE node = ?1 AND test = ?2 AND latest AND EXISTS (SELECT 1 FROM tests AS later
		WHERE node = ?1 AND test = ?2 AND later.at > tests.at AND (later.verdict != ?3 OR tests.verdict = ?3))`
	for _, r := range results {
		t.exec(`INSERT OR IGNORE INTO tests VALUES (?, ?, ?, ?, 1, ?)`, r.Node, r.Test, millis(r.At), string(r.Verdict), t.encode(r))
		t.exec(replace, r.Node, r.Test, string(cluster.TestUnknown))
	}
}

func (t *txn) loadTests() (byNode map[string][]cluster.TestResult) {
	var text []byte
	t.each(`SELECT record FROM tests WHERE latest ORDER BY node, test, at DESC`, nil, func() {
		var r cluster.TestResult
		t.decode(text, &r)
		if byNode == nil {
			byNode = map[string][]cluster.TestResult{}
		}
		byNode[r.Node] = append(byNode[r.Node], r)
	}, &text)
	return byNode
}
