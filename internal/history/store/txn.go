package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"
)

// A txn runs the statements of one transaction. After an error it does nothing, and err has that error.
type txn struct {
	ctx        context.Context //nolint:containedctx // it lasts for one call, as in sql.Tx
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

func newTxn(ctx context.Context, tx *sql.Tx) *txn {
	return &txn{ctx: ctx, tx: tx, statements: map[string]*sql.Stmt{}}
}

// ok reports whether the transaction may go on. It is asked between statements and rows, and the driver is not given the context,
// because watching that costs the driver more than reading a row does.
func (t *txn) ok() bool {
	if t.err == nil {
		t.err = t.ctx.Err()
	}
	return t.err == nil
}

// prepared returns nil after an error. The transaction closes its statements.
func (t *txn) prepared(query string) *sql.Stmt {
	if t.ok() && t.statements[query] == nil {
		t.statements[query], t.err = t.tx.PrepareContext(t.ctx, query)
	}
	if t.err != nil {
		return nil
	}
	return t.statements[query]
}

// exec returns how many rows a statement changed.
func (t *txn) exec(query string, args ...any) int64 {
	statement := t.prepared(query)
	if statement == nil {
		return 0
	}
	result, err := statement.ExecContext(context.Background(), args...)
	if err != nil {
		t.err = err
		return 0
	}
	n, _ := result.RowsAffected() // SQLite always knows it
	return n
}

// each scans every row of a query into dest, and calls row after each. row must not use t, except to decode.
func (t *txn) each(query string, args []any, row func(), dest ...any) {
	statement := t.prepared(query)
	if statement == nil {
		return
	}
	rows, err := statement.QueryContext(context.Background(), args...)
	if err != nil {
		t.err = err
		return
	}
	defer rows.Close()
	for t.ok() && rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			t.err = fmt.Errorf("%w: %w", errDamaged, err)
			break
		}
		row()
	}
	if t.err == nil {
		t.err = rows.Err()
	}
}

// one scans the last row of a query into dest. It leaves dest alone if there is no row.
func (t *txn) one(query string, args []any, dest ...any) { t.each(query, args, func() {}, dest...) }

func (t *txn) encode(v any) string {
	text, err := json.Marshal(v)
	if t.err == nil {
		t.err = err
	}
	return string(text)
}

func (t *txn) decode(text []byte, v any) {
	if err := json.Unmarshal(text, v); err != nil && t.err == nil {
		t.err = fmt.Errorf("%w: %w", errDamaged, err)
	}
}

func (t *txn) metaTime(key string) time.Time {
	var at time.Time
	t.one(`SELECT value FROM meta WHERE key = ?`, []any{key}, scanTime{&at})
	return at
}

func (t *txn) setMetaTime(key string, at time.Time) {
	t.exec(`INSERT OR REPLACE INTO meta VALUES (?, ?)`, key, millis(at))
}

// millis returns a time as the file has it: Unix milliseconds, or 0 for the zero time.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// A scanTime reads what millis wrote.
type scanTime struct{ *time.Time }

func (s scanTime) Scan(value any) error {
	ms, ok := value.(int64)
	*s.Time = time.Time{}
	switch {
	case !ok:
		return fmt.Errorf("%v is not a time", value)
	case ms != 0:
		*s.Time = time.UnixMilli(ms)
	}
	return nil
}
