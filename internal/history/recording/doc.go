// Package recording writes and reads recordings: every update that an engine received, in order.
//
// It has three layers. A file is a line that names the format, followed by frames (frame.go). A frame holds a
// self-describing tree of named values (token.go, pack.go), or a checkpoint (checkpoint.go). The schema_*.go files
// map each name to a part of the model, for both writing and reading.
//
// A name in the schema never changes, even if the model's field is renamed or moved. A reader skips the names that it
// does not know, and leaves a field zero if the file lacks it. So adding a field needs no new [Version].
// docs/reference/file-formats.md describes the layout.
package recording

// Version is the format that is written, and the newest that is read.
const Version = 1

// magic begins a file. The version and a newline follow it.
const magic = "gpuctl-recording "
