package routeclaim

import (
	"slices"
	"strings"

	iradix "github.com/hashicorp/go-immutable-radix/v2"
)

// maxName is the length of a name in DNS.
const maxName = 253

// names counts the grants of each host, "*.example.com" being stored as ".example.com". A nil one is empty.
type names = iradix.Tree[int]

// covers reports whether the name, or a wildcard for one of its parent domains, is granted.
func covers(granted *names, name string) bool {
	if granted == nil {
		return false
	}
	var room [maxName]byte
	for i := max(0, len(name)-maxName); i < len(name); i++ {
		if i == 0 || name[i] == '.' {
			if _, found := granted.Get(append(room[:0], name[i:]...)); found {
				return true
			}
		}
	}
	return false
}

// count returns a tree in which the count of each of the hosts has changed by so much.
func count(granted *names, hosts []string, change int) *names {
	if granted == nil {
		granted = iradix.New[int]()
	}
	txn := granted.Txn()
	for _, host := range hosts {
		if host == "*" {
			continue
		}
		if strings.HasPrefix(host, "*.") {
			host = host[1:]
		}
		key := []byte(hostName(host))
		if n, _ := txn.Get(key); n+change == 0 {
			txn.Delete(key)
		} else {
			txn.Insert(key, n+change)
		}
	}
	return txn.Commit()
}

// hostName drops what a load balancer ignores when it picks a certificate: the port, a last dot and case.
func hostName(host string) string {
	if address, bracketed := strings.CutPrefix(host, "["); bracketed {
		host, _, _ = strings.Cut(address, "]")
	} else {
		host, _, _ = strings.Cut(host, ":")
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// Grant sets the hosts that the tenant holds: names, "*.example.com" or "*".
func (o *Owner) Grant(hosts []string) {
	o.ledger.mu.Lock()
	defer o.ledger.mu.Unlock()
	if o.joined {
		o.grantLocked(hosts)
	}
}

func (o *Owner) grantLocked(hosts []string) {
	if slices.Equal(o.hosts, hosts) {
		return
	}
	l := o.ledger
	o.named.Store(count(nil, hosts, 1))
	o.everyHost.Store(slices.Contains(hosts, "*"))
	l.conflicts.named.Store(count(count(l.conflicts.named.Load(), hosts, 1), o.hosts, -1))
	o.hosts = hosts
	l.wakeLocked()
}

// Site is a host, as far as claims for any host are concerned.
type Site struct {
	// granted is empty unless some tenant holds the host by name.
	granted string
}

// Site takes a Host header. It takes no lock.
func (l *Ledger) Site(host string) Site { return l.conflicts.site(host) }

// site needs no lock.
func (r *resolver) site(host string) Site {
	if name := hostName(host); covers(r.named.Load(), name) {
		return Site{granted: name}
	}
	return Site{}
}

// Allows reports whether the claimant's tenant may answer there. Whoever does gets the host's cookies.
func (s Site) Allows(c *Claimant) bool { return s.allows(c.owner) }

func (s Site) allows(o *Owner) bool {
	return s.granted == "" || o.static || o.everyHost.Load() || covers(o.named.Load(), s.granted)
}
