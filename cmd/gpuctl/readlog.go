package main

import (
	"fmt"

	"gpuctl/internal/cluster"
)

// readLog reads a training log from a file on this machine.
func (a *app) readLog(path string) (*cluster.TrainingLog, error) {
	return nil, fmt.Errorf("read %s: this build reads no training logs; give --tflops-per-gpu, or --params and --tokens-per-second", path)
}
