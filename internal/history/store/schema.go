package store

import (
	_ "embed"
	"errors"
	"fmt"
)

// applicationID marks a SQLite file as gpuctl's. It is "gpuc" in ASCII.
const applicationID = 0x67707563

//go:embed schema1.sql
var schema1 string

//go:embed schema2.sql
var schema2 string

//go:embed schema3.sql
var schema3 string

// migrations has a script for each version of the schema, which turns the version before it into that one. A released script never changes.
var migrations = []string{schema1, schema2, schema3}

// migrate brings the file to the last version, within the transaction. It refuses a file that is not this cluster's history.
func migrate(t *txn, scripts []string, cluster string) error {
	var id, version, tables int
	t.one(`SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version`, nil, &id, &version, &tables)
	switch {
	case t.err != nil:
		return t.err
	case id != applicationID && tables > 0 || version < 0:
		return errors.New("it is another program's database; set history.path to another file")
	case version > len(scripts):
		return fmt.Errorf("it has version %d, and this gpuctl reads up to version %d; upgrade gpuctl", version, len(scripts))
	}
	for i, script := range scripts[version:] {
		stamp := fmt.Sprintf("; PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, version+i+1)
		if _, err := t.tx.ExecContext(t.ctx, script+stamp); err != nil {
			return fmt.Errorf("change it to version %d: %w", version+i+1, err)
		}
	}
	if version == 0 {
		t.exec(`INSERT INTO meta VALUES ('cluster', ?)`, cluster)
	}
	var owner string
	t.one(`SELECT value FROM meta WHERE key = 'cluster'`, nil, &owner)
	if t.err == nil && owner != cluster {
		return fmt.Errorf("it is the history of the cluster %s, not of %s; set history.path to a folder, which has a file for each cluster", owner, cluster)
	}
	return t.err
}
