package config

import "fmt"

// Auto holds the settings under auto.
type Auto struct {
	Drain      bool    `yaml:"drain" doc:"Drain a node that has a clear fault."`
	Repair     bool    `yaml:"repair" doc:"Drain and repair a node that has a clear fault, and return it to service if it passes its tests."`
	Requeue    bool    `yaml:"requeue" doc:"Requeue a job that a dead GPU has stalled."`
	MaxPercent float64 `yaml:"max_percent" doc:"The percentage of GPU nodes that the autopilot may keep out of service. One node is always allowed."`
}

// AllowsAny reports whether the autopilot may do anything.
func (a Auto) AllowsAny() bool { return a.Drain || a.Repair || a.Requeue }

func (a Auto) check() error {
	if a.MaxPercent > 100 {
		return fmt.Errorf("auto.max_percent in the config: %g is over 100", a.MaxPercent)
	}
	return nil
}
