package tenancy

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
)

type mood string

const (
	sound     mood = "sound"
	failing   mood = "failing"
	panicking mood = "panicking"
	slow      mood = "slow"
	// hanging calls last until their deadline.
	hanging mood = "hanging"
	// crashing parts panic in a goroutine.
	crashing mood = "crashing"
	// lingering parts have goroutines that outlast the deadline of a removal.
	lingering mood = "lingering"
)

type share struct{ namespace, part string }

// witness is the subscribers' view of a run. It notes each broken promise.
type witness struct {
	strategy RemovalStrategy
	broken   journal[string]

	mu    sync.Mutex
	moods map[share]mood
	// calling is the tenant of each call under way, and serving that of each goroutine.
	calling, serving map[share]types.UID
	// unpurged holds the parts whose last call was an add, or a removal that failed.
	unpurged map[share]bool
}

func (w *witness) check(holds bool, promise string, at share) {
	if !holds {
		w.broken.add(fmt.Sprintf("%s: %v", promise, at))
	}
}

func (w *witness) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// call acts out the part's mood between begin, which holds the lock, and the end of the call.
func (w *witness) call(ctx context.Context, t *Tenant, part string, begin func(share, mood)) error {
	at := share{t.Name(), part}
	var current mood
	w.locked(func() {
		w.check(w.calling[at] == "", "a part's calls never overlap", at)
		for _, busy := range []map[share]types.UID{w.calling, w.serving} {
			for other, uid := range busy {
				w.check(other.namespace != at.namespace || uid == t.UID(), "two lives of a namespace never overlap", at)
			}
		}
		w.calling[at], current = t.UID(), w.moods[at]
		begin(at, current)
	})
	defer w.locked(func() { delete(w.calling, at) })

	switch current {
	case failing:
		return errors.New("out of order")
	case panicking:
		panic("out of its mind")
	case slow:
		time.Sleep(7 * time.Second)
	case hanging:
		<-ctx.Done()
		return ctx.Err()
	}
	return nil
}

func (w *witness) serve(t *Tenant, at share, current mood) {
	w.check(w.serving[at] == "", "a handle has stopped before the next is added", at)
	started := t.Go(func(ctx context.Context) {
		defer w.locked(func() { delete(w.serving, at) })
		if current == crashing {
			time.Sleep(time.Second)
			panic("crashed")
		}
		<-ctx.Done()
		if current == lingering {
			time.Sleep(callTimeout + 10*time.Second)
		}
	})
	if started {
		w.serving[at], w.unpurged[at] = t.UID(), true
	}
}

func (w *witness) subscriber(part string) Subscriber {
	return Subscriber{
		Part: part,
		Add: func(ctx context.Context, t *Tenant) error {
			return w.call(ctx, t, part, func(at share, current mood) { w.serve(t, at, current) })
		},
		Resync: func(ctx context.Context, t *Tenant) error {
			return w.call(ctx, t, part, func(at share, _ mood) { w.check(w.unpurged[at], "a resync follows an add", at) })
		},
		Remove: func(ctx context.Context, t *Tenant) error {
			err := w.call(ctx, t, part, func(at share, _ mood) {
				w.check(w.strategy != TrackOnly, "track-only purges nothing", at)
				for other := range w.serving {
					w.check(other.namespace != at.namespace, "all parts have stopped before one purges", at)
				}
			})
			if err == nil {
				w.locked(func() { delete(w.unpurged, share{t.Name(), part}) })
			}
			return err
		},
	}
}

// model is what the namespaces should be, and the actions that change it.
type model struct {
	*world
	witness  *witness
	existing map[string]types.UID
	labelled map[string]bool
}

const staticName = "static"

func (m *model) actions() map[string]func(*rapid.T) {
	names := rapid.SampledFrom([]string{"a", "b", staticName})
	return map[string]func(*rapid.T){
		"create anew": func(t *rapid.T) {
			name := names.Draw(t, "namespace")
			m.remove(name)
			m.existing[name], m.labelled[name] = m.create(name), true
		},
		"delete": func(t *rapid.T) { m.remove(names.Draw(t, "namespace")) },
		"flip the label": func(t *rapid.T) {
			if name := names.Draw(t, "namespace"); m.existing[name] != "" {
				m.labelled[name] = !m.labelled[name]
				m.label(name, m.labelled[name])
			}
		},
		"sweep": func(t *rapid.T) { m.Sweep(names.Draw(t, "namespace")) },
		"change a mood": func(t *rapid.T) {
			at := share{names.Draw(t, "namespace"), rapid.SampledFrom([]string{"one", "two"}).Draw(t, "part")}
			next := rapid.SampledFrom([]mood{sound, failing, panicking, slow, hanging, crashing, lingering}).Draw(t, "mood")
			m.witness.locked(func() { m.witness.moods[at] = next })
		},
		"wait": func(t *rapid.T) {
			pass(rapid.SampledFrom([]time.Duration{0, 10 * time.Millisecond, 5 * time.Second, 45 * time.Second}).Draw(t, "for"))
		},
		"": func(t *rapid.T) { require.Empty(t, m.witness.broken.all()) },
	}
}

func (m *model) remove(name string) {
	if m.existing[name] != "" {
		m.destroy(name)
		delete(m.existing, name)
	}
}

func (m *model) requireConverged(t *rapid.T) {
	wanted, serving := map[string]types.UID{}, map[share]types.UID{}
	for name, uid := range m.existing {
		if m.labelled[name] || name == staticName {
			wanted[name], serving[share{name, "one"}], serving[share{name, "two"}] = uid, uid, uid
		}
	}
	active := map[string]types.UID{}
	for _, record := range m.Snapshot() {
		require.Equal(t, PhaseActive, record.Phase, record)
		active[record.Namespace] = record.UID
	}
	require.Equal(t, wanted, active)
	require.Equal(t, serving, m.witness.serving)
	require.Empty(t, m.leftovers)
	if m.witness.strategy == DispatchRemove {
		require.ElementsMatch(t, slices.Collect(maps.Keys(serving)), slices.Collect(maps.Keys(m.witness.unpurged)))
	}
}

// requireLegalPhases reads each tenant's life from the log, as an operator would.
func requireLegalPhases(t *rapid.T, lines []string) {
	legal := []string{
		"discovered>registering", "discovered>deregistering",
		"registering>active", "registering>failed", "registering>deregistering",
		"active>failed", "active>deregistering",
		"failed>active", "failed>deregistering", "failed>removed",
		"deregistering>removed", "deregistering>failed",
	}
	last := map[string]Phase{}
	for _, line := range lines {
		var entry struct {
			Msg, Namespace string
			From, To       Phase
		}
		require.NoError(t, json.Unmarshal([]byte(line), &entry))
		if entry.From == "" || entry.Msg == "part failed" || entry.Msg == "resync succeeded" {
			continue
		}
		require.Contains(t, legal, string(entry.From+">"+entry.To), line)
		if before := last[entry.Namespace]; before == "" || before == PhaseRemoved {
			require.Equal(t, PhaseDiscovered, entry.From, line)
		} else {
			require.Equal(t, before, entry.From, line)
		}
		last[entry.Namespace] = entry.To
	}
}

func TestManagerConvergesWhateverHappens(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		require.NoError(t, seed.Value.Set("1"))
	}
	// A bubble fails if a goroutine outlives it, as goleak does for the whole package.
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			w := &witness{
				strategy: rapid.SampledFrom([]RemovalStrategy{DispatchRemove, TrackOnly}).Draw(t, "strategy"),
				moods:    map[share]mood{},
				calling:  map[share]types.UID{},
				serving:  map[share]types.UID{},
				unpurged: map[share]bool{},
			}
			m := &model{world: newWorld(t), witness: w, existing: map[string]types.UID{}, labelled: map[string]bool{}}
			m.run(Config{StaticNamespaces: []string{staticName}, RemovalStrategy: w.strategy}, w.subscriber("one"), w.subscriber("two"))
			defer func() {
				m.stop()
				pass(2 * callTimeout)
			}()

			actions := m.actions()
			for name, action := range actions {
				actions[name] = func(t *rapid.T) {
					action(t)
					// Mostly the manager races with the next action, but the fake watch holds only 100 events.
					if len(m.kube.Actions())%20 == 0 {
						synctest.Wait()
					}
				}
			}
			t.Repeat(actions)

			w.locked(func() { clear(w.moods) })
			pass(5 * time.Minute)
			m.requireConverged(t)
			require.Empty(t, w.broken.all())
			requireLegalPhases(t, m.logs.all())
		})
	})
}
