// Package limit bounds what gpuctl reads from servers and files,
// so that a wrong address or path gives an error and does not exhaust the machine's memory. docs/reference/limits.md lists the limits.
package limit

import (
	"fmt"

	"gpuctl/cluster/textfmt"
)

// Bytes is a limit on size.
type Bytes int64

// The limits on size.
const (
	// Reply limits a reply that is read into memory at once, after it is decompressed.
	Reply Bytes = 256 << 20
	// Stream limits a reply that is read one item at a time. slurmrestd sends about 7 kB for each job.
	Stream Bytes = 4 << 30
	// File bounds a file of settings, which a person wrote.
	File Bytes = 4 << 20
	// ModelFile limits a model's config.json. A user may name a file of weights in the same directory by mistake.
	ModelFile Bytes = 16 << 20
)

// Items is the maximum number of items in a server's list, over all its pages.
const Items = 1_000_000

// FolderEntries is the maximum number of files and folders under a folder of logs.
const FolderEntries = 100_000

func (b Bytes) String() string {
	if b >= 1<<30 && b%(1<<30) == 0 {
		return fmt.Sprintf("%d GiB", b>>30)
	}
	return fmt.Sprintf("%d MiB", b>>20)
}

// Err returns the error of something that is larger than b.
func (b Bytes) Err() error { return &Error{b.String()} }

// CheckItems refuses a list that has grown to more than [Items].
func CheckItems(n int) error {
	if n > Items {
		return &Error{textfmt.Count(Items, "item")}
	}
	return nil
}

// An Error says that something is too large.
type Error struct {
	Limit string // with its unit
}

func (e *Error) Error() string { return "it is over the limit of " + e.Limit }
