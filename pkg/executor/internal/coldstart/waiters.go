package coldstart

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/executorapi"
)

// waiter is one request that waits for pods.
type waiter struct {
	request executorapi.PodRequest
	reserve bool
	began   time.Time
	// pool is the Environment from whose pool it waits for its function's first pod, if it does.
	pool types.UID
}

func (w *waiter) function() types.UID { return w.request.Function.UID }

// progress is what is under way for one function.
type progress struct {
	// waiters counts the requests that wait, and reservers those among them that want a reservation.
	waiters, reservers int
	// starts counts the pods on their way, by revision.
	starts map[string]int
	// waking is set while the function's Deployment holds a slot of the limiter.
	waking bool
}

// waiters counts one tenant's waiting requests and the starts that they caused. It holds nothing for a function that has
// neither. The zero value is empty, and it is not safe for concurrent use.
type waiters struct {
	byFunction map[types.UID]progress
	// byPool counts, for each pool and function, the requests that wait for the function's first pod.
	byPool map[types.UID]map[types.UID]int
}

func (ws *waiters) of(function types.UID) progress { return ws.byFunction[function] }

func (ws *waiters) add(w *waiter)    { ws.countWaiter(w, 1) }
func (ws *waiters) remove(w *waiter) { ws.countWaiter(w, -1) }

func (ws *waiters) countWaiter(w *waiter, change int) {
	p := ws.of(w.function())
	p.waiters += change
	if w.reserve {
		p.reservers += change
	}
	ws.put(w.function(), p)
}

func (ws *waiters) countStart(function types.UID, revision string, change int) {
	p := ws.of(function)
	p.starts = count(p.starts, revision, change)
	ws.put(function, p)
}

func (ws *waiters) setWaking(function types.UID, waking bool) {
	p := ws.of(function)
	p.waking = waking
	ws.put(function, p)
}

func (ws *waiters) put(function types.UID, p progress) {
	if p.waiters == 0 && len(p.starts) == 0 {
		delete(ws.byFunction, function)
		return
	}
	if ws.byFunction == nil {
		ws.byFunction = map[types.UID]progress{}
	}
	ws.byFunction[function] = p
}

// setPool sets [waiter.pool]. It reports whether the function has thereby ceased to wait for a pool's pod.
func (ws *waiters) setPool(w *waiter, pool types.UID) (freed bool) {
	before := w.pool
	if pool == before {
		return false
	}
	w.pool = pool
	if ws.byPool == nil {
		ws.byPool = map[types.UID]map[types.UID]int{}
	}
	if pool != "" {
		ws.byPool[pool] = count(ws.byPool[pool], w.function(), 1)
	}
	if before == "" {
		return false
	}
	functions := count(ws.byPool[before], w.function(), -1)
	if len(functions) == 0 {
		delete(ws.byPool, before)
	}
	return functions[w.function()] == 0
}

// waitingForFirstPod counts the functions for which a request other than w waits for a first pod from the pool.
func (ws *waiters) waitingForFirstPod(pool types.UID, w *waiter) int {
	functions := ws.byPool[pool]
	if w.pool == pool && functions[w.function()] == 1 {
		return len(functions) - 1
	}
	return len(functions)
}

// count changes a counter in a map, which may be nil, and drops it at zero.
func count[Key comparable](counters map[Key]int, key Key, change int) map[Key]int {
	if counters == nil {
		counters = map[Key]int{}
	}
	counters[key] += change
	if counters[key] == 0 {
		delete(counters, key)
	}
	return counters
}
