//go:build !unix

package drain

import "os"

func lockedOut(*os.File) bool { return false }
