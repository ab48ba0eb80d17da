// Package workflow tests repairs, rolls and the autopilot together, on a simulated cluster with a simulated clock.
package workflow
