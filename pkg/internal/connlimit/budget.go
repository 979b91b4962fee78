package connlimit

import (
	"container/list"
	"net/netip"
)

// budget holds the connections of one state. The limiter's mutex guards it.
type budget struct {
	size, used int64
	peers      map[netip.Addr]*peer
	// joined numbers the connections in the order in which they came.
	joined uint64
}

// peer is the connections of one address, oldest first.
type peer struct {
	used  int64
	conns list.List
}

// entry is a connection's place in a budget. It is zero while the connection is in none.
type entry struct {
	budget  *budget
	peer    *peer
	element *list.Element
	cost    int64
	number  uint64
}

func newBudget(size int64) budget { return budget{size: size, peers: map[netip.Addr]*peer{}} }

func (b *budget) add(c *conn) {
	p := b.peers[c.peer]
	if p == nil {
		p = &peer{}
		b.peers[c.peer] = p
	}
	b.joined++
	c.entry = entry{budget: b, peer: p, element: p.conns.PushBack(c), number: b.joined}
	b.charge(c, connectionCost)
}

func (b *budget) charge(c *conn, cost int64) {
	c.entry.cost += cost
	c.entry.peer.used += cost
	b.used += cost
}

func (b *budget) remove(c *conn) {
	b.charge(c, -c.entry.cost)
	c.entry.peer.conns.Remove(c.entry.element)
	if c.entry.peer.conns.Len() == 0 {
		delete(b.peers, c.peer)
	}
	c.entry = entry{}
}

// victim returns the connection that must go, or nil while the budget holds.
func (b *budget) victim() *conn {
	if b.used <= b.size {
		return nil
	}
	var chosen *conn
	for _, p := range b.peers {
		oldest, _ := p.conns.Front().Value.(*conn)
		if chosen == nil || p.used > chosen.entry.peer.used || p.used == chosen.entry.peer.used && oldest.entry.number < chosen.entry.number {
			chosen = oldest
		}
	}
	if chosen.options.LargestFirst {
		return chosen.entry.peer.largest()
	}
	return chosen.entry.peer.oldestStalled()
}

// oldestStalled passes over the connections that wait for us and not for their client, since under a flood an honest
// request can grow old before we get to it. It looks at the older half only, so that a newcomer has time to send,
// and takes the costliest of those if none has stalled.
func (p *peer) oldestStalled() (largest *conn) {
	var passed int64
	for element := p.conns.Front(); element != nil && passed <= p.used/2; element = element.Next() {
		c, _ := element.Value.(*conn)
		if !c.waitsForUsLocked() {
			return c
		}
		if largest == nil || c.entry.cost > largest.entry.cost {
			largest = c
		}
		passed += c.entry.cost
	}
	return largest
}

func (p *peer) largest() (largest *conn) {
	for element := p.conns.Front(); element != nil; element = element.Next() {
		if c, _ := element.Value.(*conn); largest == nil || c.entry.cost > largest.entry.cost {
			largest = c
		}
	}
	return largest
}
