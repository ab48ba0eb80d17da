package table_test

import (
	"io"
	"strings"
	"testing"

	"gpuctl/internal/present/table"
	"gpuctl/test/expect"
)

func TestAStreamHasOneHeadingAndALineForEachRow(t *testing.T) {
	columns := []table.Column[string]{
		{Key: "text", Title: "TEXT", Get: table.TextValue},
		{Key: "bytes", Title: "BYTES", Get: func(s string) table.Value { return table.IntValue(len(s)) }},
	}
	for want, open := range map[string]func(io.Writer, []table.Column[string]) table.Stream[string]{
		"TEXT  BYTES\na     1\n=a b c  6\n":                                    table.TextStream[string],
		"text,bytes\na,1\n'=a b c,6\n":                                         table.CSVStream[string],
		`{"text":"a","bytes":1}` + "\n" + `{"text":"=a b c","bytes":6}` + "\n": table.JSONStream[string],
	} {
		var out strings.Builder
		stream := open(&out, columns)
		for _, rows := range [][]string{nil, {"a"}, {"=a b c"}} {
			expect.OK(t, stream(rows))
		}
		expect.Equal(t, out.String(), want)
	}
}
