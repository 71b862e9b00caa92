package compose

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector lets the heap grow by about the same amount between collections, whatever its size. Go's own rule,
// to double it, would collect a small heap many times a second under load, and give a large index twice its memory.
func paceCollector() {
	const growth, leastPercent, mostPercent = 128 << 20, 60, 800
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*growth/(live[0].Value.Uint64()+1), leastPercent), mostPercent)))
	runtime.AddCleanup(new([16]*int), func(struct{}) { paceCollector() }, struct{}{}) // after the next collection
}
