package auditor

import (
	"runtime/debug"
	"runtime/metrics"
)

const memoryBudget = 128 << 20

// LimitMemory holds the whole process to a budget that does not depend on the number of hands. Call adjust now and
// then: it raises the budget for a log with so many tables that the collector would have no room.
func LimitMemory() (adjust func()) {
	limit, live := int64(memoryBudget), []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	debug.SetGCPercent(200)
	debug.SetMemoryLimit(limit)
	return func() {
		metrics.Read(live)
		if needed := int64(live[0].Value.Uint64()) * 3 / 2; needed > limit {
			limit = needed
			debug.SetMemoryLimit(limit)
		}
	}
}
