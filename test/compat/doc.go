// Package compat has only tests. They cover the promises in docs/reference/compatibility.md that belong to no single package:
// the exported Go names, and the files that users have saved.
//
// Never edit or regenerate a file under testdata/format1. A later format gets its own folder.
package compat
