package main

import (
	"fmt"
	"io"
	"os"

	"gpuctl/internal/cluster"
)

// readLog reads the whole of a training log on this machine.
func (a *app) readLog(path string) (*cluster.TrainingLog, error) {
	cfg, err := a.loadConfig()
	if err != nil {
		return nil, err
	}
	formats, err := cfg.LogFormats()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the log: %w", err)
	}
	defer file.Close()
	parser := formats.NewParser()
	if _, err := io.Copy(parser, file); err != nil {
		return nil, fmt.Errorf("read the log: %w", err)
	}
	parser.Flush()
	return parser.Log(), nil
}
