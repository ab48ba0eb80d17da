//go:build !linux || !cgo

// Command gpuctl-agent needs Linux and cgo.
package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "gpuctl-agent: this build cannot load NVML; build it for Linux with a C compiler and CGO_ENABLED=1")
	os.Exit(1)
}
