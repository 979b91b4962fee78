package agent

import (
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// trimDelay keeps a trim out of the way of the reply, and of the calls that follow a cold start.
	trimDelay = 500 * time.Millisecond
	// trimAfterBytes is how much garbage is worth a trim. The kubelet's probes make that much in about twenty requests.
	trimAfterBytes = 256 << 10

	// These are for releaseStrandedPages.
	maxStrandedBytes = 512 << 10
	fillerBytes      = 64 << 10
	maxFillerBytes   = 32 << 20
)

// memoryTrimmer gives memory back to the system when the agent has nothing to do. Go by itself lets garbage grow to
// 4 MiB before it collects any, and is slow to return what it has collected.
type memoryTrimmer struct {
	mu        sync.Mutex
	holders   int
	scheduled bool
	// allocated is the total of all allocations at the last trim.
	allocated uint64
}

// hold puts trims off until the work that begins now is done.
func (m *memoryTrimmer) hold() (release func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.holders++
	return func() {
		m.mu.Lock()
		m.holders--
		m.mu.Unlock()
		m.schedule()
	}
}

// schedule says that there may be new garbage.
func (m *memoryTrimmer) schedule() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.scheduled {
		m.scheduled = true
		time.AfterFunc(trimDelay, m.trim)
	}
}

func (m *memoryTrimmer) trim() {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	m.mu.Lock()
	m.scheduled = false
	due := m.holders == 0 && stats.TotalAlloc-m.allocated >= trimAfterBytes
	if due {
		m.allocated = stats.TotalAlloc
	}
	m.mu.Unlock()
	if due {
		// What a sync.Pool holds survives one collection.
		runtime.GC()
		debug.FreeOSMemory()
		releaseStrandedPages()
	}
}

// releaseStrandedPages returns the free pages that [debug.FreeOSMemory] has passed over. After a heap of tens of
// megabytes, as for a zip of many files, there are often one or two megabytes of them, and calling it again does not
// help. They are found once they have been used and freed again, so this fills the heap until it has taken them.
func releaseStrandedPages() {
	var filler [][]byte
	for len(filler)*fillerBytes < maxFillerBytes && strandedBytes() > maxStrandedBytes {
		filler = append(filler, make([]byte, fillerBytes))
	}
	if len(filler) > 0 {
		clear(filler)
		debug.FreeOSMemory()
	}
}

func strandedBytes() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapIdle - stats.HeapReleased
}
