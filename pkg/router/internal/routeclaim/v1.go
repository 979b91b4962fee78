package routeclaim

import (
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
)

// In version 1 a claim was JSON in the message of RouteClaimed, and named unloaded tenants by a 40-bit digest. The
// leader migrates such a claim with one write: it adds version 2, with the same area and time, and with whole UIDs.
//
// The message stays for as long as that claim does. During a rolling upgrade the older replicas serve by it alone, and
// nothing tells the leader when the last of them has gone. For the same reason new claims get the message too, but
// only until rollingUpgradeTimeout after the last migration.
const rollingUpgradeTimeout = time.Hour

// maxWriteDelay is how long after its own time a claim of version 2 is stored. One that is stored later was migrated.
const maxWriteDelay = 5 * time.Second

// noteOlderRouterLocked takes a trigger's claim as [readClaim] returned it. The time of a migration is read from the
// status, so that the next leader, which finds nothing left to migrate, knows of the upgrade too.
func (l *Ledger) noteOlderRouterLocked(c claim, onlyV1 bool, conditions []metav1.Condition) {
	if onlyV1 {
		l.v1SeenAt = time.Now()
		return
	}
	data := meta.FindStatusCondition(conditions, dataType)
	if data == nil || c.messageV1 == "" {
		return
	}
	storedAt := data.LastTransitionTime.Time
	if storedAt.Sub(c.Since) > maxWriteDelay && storedAt.After(l.v1SeenAt) {
		l.v1SeenAt = storedAt
	}
}

func decodeV1(message string) (c claim, ok bool) {
	if err := json.Unmarshal([]byte(message), &c); err != nil || c.Path == "" {
		return claim{}, false
	}
	c.messageV1 = message
	return c, true
}

// encodeV1Locked takes a claim that is being given, so all the tenants that it names are unloaded now.
func (l *Ledger) encodeV1Locked(c claim) string {
	v1 := claim{Area: c.Area, Since: c.Since}
	for _, uid := range c.Unloaded {
		if uid == everyone {
			v1.UnloadedV1 = append(v1.UnloadedV1, everyone)
		} else {
			v1.UnloadedV1 = append(v1.UnloadedV1, digest.Short(l.unloaded[uid].name, uid))
		}
	}
	// Strings and a time of our own always encode.
	message, _ := json.Marshal(v1)
	return string(message)
}

// missedV1 is false for a claim that has been migrated.
func (c claim) missedV1(namespace string, uid types.UID) bool {
	return len(c.UnloadedV1) > 0 &&
		(slices.Contains(c.UnloadedV1, everyone) || slices.Contains(c.UnloadedV1, digest.Short(namespace, uid)))
}

// migrateLocked replaces the claim's digests by the UIDs of the namespaces that have them. A digest that fits none is
// that of a deleted namespace, whose claims are gone too. A suspended tenant may have no owner, and a terminating one
// has no namespace in the ledger, so it looks at both.
func (l *Ledger) migrateLocked(c claim) claim {
	if len(c.UnloadedV1) == 0 {
		return c
	}
	var uids []types.UID
	for name, namespace := range l.namespaces {
		if c.missedV1(name, namespace.UID) {
			uids = append(uids, namespace.UID)
		}
	}
	for uid, o := range l.owners {
		if c.missedV1(o.name, uid) {
			uids = append(uids, uid)
		}
	}
	if slices.Contains(c.UnloadedV1, everyone) {
		uids = []types.UID{everyone}
	}
	slices.Sort(uids)
	c.Unloaded = slices.Compact(uids)
	c.UnloadedV1 = nil
	return c
}

func (l *Ledger) migrateRecordLocked(record *Record) *Record {
	migrated := NewRecord()
	for _, c := range record.claims {
		migrated.add(l.migrateLocked(c))
	}
	return migrated
}
