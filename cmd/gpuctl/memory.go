package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// spareMemory lets the heap outgrow what is in use by a fixed amount, where Go would let it double.
// A cockpit stays open for days, often on a login node. GOGC or GOMEMLIMIT in the environment overrules it.
func spareMemory() {
	const (
		headroomBytes = 24 << 20
		leastPercent  = 5 // below this, collecting costs more than the work that it serves
	)
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(leastPercent, min(100, 100*headroomBytes/(1+live[0].Value.Uint64())))))
	runtime.AddCleanup(new(*int), func(struct{}) { spareMemory() }, struct{}{}) // again after the next collection
}
