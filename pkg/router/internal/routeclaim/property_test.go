package routeclaim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// history is one seeded run, in which "victim" has one trigger and the others do as they like.
type history struct {
	*world
	random *rand.Rand
	// relabels takes the place of whole hosts and of a replica that cannot load the victim. What a tenant
	// finds there when it returns after its claims were freed is no promise.
	suspends bool
	tenants  []string
	leader   *replica
	writes   []func()
}

func pick[T any](h *history, from ...T) T { return from[h.random.IntN(len(from))] }

func (h *history) url() string {
	if !h.suspends && h.random.IntN(8) == 0 {
		return pick(h, "h", "i") + "/{all}"
	}
	return pick(h, "", "", "h", "i") + pick(h, "/a", "/a*", "/a/*", "/a{x}", "/a/b", "/a/b*", "/a/{x}", "/ab", "/c", "/c/d")
}

func (h *history) step() {
	tenant := pick(h, "b", "c")
	name := fmt.Sprint(tenant, "/", h.random.IntN(3))
	switch draw := h.random.IntN(44); {
	case draw < 8:
		h.apply(name, h.url())
	case draw < 9:
		h.store(name, nil)
	case draw < 17:
		h.writes = append(h.writes, h.leader.decide(name), h.leader.decide("victim/route"))
	case draw < 25:
		h.random.Shuffle(len(h.writes), func(i, j int) { h.writes[i], h.writes[j] = h.writes[j], h.writes[i] })
		half := len(h.writes) / 2
		for _, write := range h.writes[half:] {
			write()
		}
		h.writes = h.writes[:half]
	case draw < 36:
		pick(h, h.replicas...).advance(pick(h, h.tenants...))
		h.leader.advance(tenant)
	case draw < 39:
		h.restart(pick(h, h.replicas[0], h.replicas[1]))
	case draw < 40:
		h.leader.save()
	case draw < 41:
		pick(h, h.replicas...).catchUpWithRecords()
	case draw < 42 && h.suspends:
		h.free("b")
	case h.suspends:
		h.toggle("b")
	}
}

// toggle suspends a tenant, or resumes it.
func (h *history) toggle(tenant string) {
	if !h.labelled[tenant] {
		h.tenants = append(h.tenants, tenant)
		h.resume(tenant)
		return
	}
	h.tenants = slices.DeleteFunc(h.tenants, func(other string) bool { return other == tenant })
	h.suspend(tenant)
	if tenant != "victim" {
		// Its writes are cancelled. The victim's change nothing.
		h.writes = nil
	}
}

func (h *history) restart(old *replica) {
	// A replica that starts can know of a suspended tenant only from its record.
	if !h.labelled["victim"] {
		h.leader.save()
	}
	h.random.Shuffle(len(h.tenants), func(i, j int) { h.tenants[i], h.tenants[j] = h.tenants[j], h.tenants[i] })
	h.start(h.tenants...)
	last := len(h.replicas) - 1
	h.replicas[slices.Index(h.replicas, old)], h.replicas = h.replicas[last], h.replicas[:last]
	if old == h.leader {
		// A term's writes end with it, and an election takes longer than a watch.
		h.leader, h.writes = pick(h, h.replicas[0], h.replicas[1]), nil
		h.leader.catchUp()
	}
}

func TestNothingThatOthersDoMovesAnAdmittedRoute(t *testing.T) {
	var requests []string
	for _, host := range []string{"h", "i", "other"} {
		for _, path := range []string{"/a", "/a/", "/ab", "/a/b", "/a/b/c", "/c", "/c/d", "/e"} {
			requests = append(requests, host+path)
		}
	}
	t.Parallel()
	contested, held := 0, 0
	for seed := range uint64(300) {
		tenants := []string{"b", "c", "victim"}
		h := &history{world: newWorld(tenants...), random: rand.New(rand.NewPCG(seed, 0)), suspends: seed%2 == 0, tenants: tenants}
		h.leader = h.start(h.tenants...)
		h.start(h.tenants...)
		for range 60 {
			h.step()
		}
		url := h.url()
		h.apply("victim/route", url)
		h.leader.catchUp()
		h.leader.decide("victim/route")()
		for _, r := range h.replicas {
			r.catchUp()
		}
		if h.leader.claims["victim/route"].stored == nil {
			continue
		}
		served := slices.DeleteFunc(slices.Clone(requests), func(request string) bool {
			return h.leader.servedBy(request) != "victim"
		})
		var blind *replica
		if !h.suspends && !area(url).isWholeHost() {
			blind = h.start()
			blind.join("victim")
			blind.load("b")
			blind.load("c")
		}

		for step := range 100 {
			if step == 33 && blind != nil {
				// It has never seen the victim's claim, and so needs the record.
				h.leader.save()
				blind.catchUpWithRecords()
			}
			// The victim is suspended for a third of the time, and then nobody gets its requests.
			if step == 33 || step == 66 {
				h.toggle("victim")
			}
			if step == 65 {
				for e := range h.leader.ledger.conflicts.refused.overlapping(area(url)) {
					if h.leader.ledger.conflicts.explain(e) == conflictHeld {
						held++
					}
				}
			}
			taker := ""
			if h.labelled["victim"] {
				taker = "victim"
			}
			h.step()
			for _, request := range served {
				for _, r := range h.replicas[:2] {
					require.Equal(t, taker, r.servedBy(request), "seed %d, step %d: %s", seed, step, request)
				}
				// Without the victim's claim, a replica cannot know that a whole host has a hole.
				if blind != nil && !blind.owners["victim"].isLoadedLocked() && blind.ledger.SoleOwner(area(request).Host, "/") == nil {
					require.Empty(t, blind.servedBy(request), "seed %d, step %d: %s", seed, step, request)
				}
			}
		}

		for _, write := range h.writes {
			write()
		}
		h.leader.catchUp()
		for name := range h.leader.claims {
			h.leader.due[name] = true
		}
		h.leader.settle()
		h.leader.save()
		h.replicas[0].catchUp()
		h.replicas[1].catchUp()
		restarted := h.start(h.tenants...)
		for _, request := range requests {
			taker := restarted.servedBy(request)
			require.NotContains(t, taker, " ", "seed %d: %s", seed, request)
			require.Equal(t, []string{taker, taker}, []string{h.replicas[0].servedBy(request), h.replicas[1].servedBy(request)}, "seed %d: %s", seed, request)
		}
		for e := range restarted.ledger.conflicts.refused.overlapping(area(url)) {
			if e.owner.name != "victim" {
				contested++
			}
		}
	}
	assert.Greater(t, contested, 100, "the runs are to have rivals")
	assert.Greater(t, held, 20, "some of them for a suspended tenant's paths")
}
