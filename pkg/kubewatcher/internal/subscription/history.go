package subscription

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-mt/fission-mt/pkg/internal/checkpoint"
)

// maxRecorded bounds the objects in all histories of a record together. Each is one bit there, and a map entry once
// unpacked. It has room for the default 100 triggers with 4,000 objects each.
const maxRecorded = 400_000

// version is one state of an object. The UID tells the object from an earlier one of the same name.
type version struct {
	UID types.UID `json:"u"`
	// ResourceVersion is empty if the object is to be sent as added again, after an edit of the trigger.
	ResourceVersion string `json:"v"`
}

func versionOf(o object) version {
	return version{UID: o.GetUID(), ResourceVersion: o.GetResourceVersion()}
}

// history is what one trigger's function has been sent. Compared with the objects that exist, it gives the events
// that the function lacks, whatever made it miss them.
type history struct {
	kind string
	// generation is the trigger's. A later one makes all objects be sent again.
	generation int64
	// sent holds, by name, the objects that the function takes to exist.
	sent map[string]version
}

// record is a tenant's checkpoint. Triggers mostly see the same objects, so each is listed once.
type record struct {
	Objects  []recordedObject              `json:"objects,omitempty"`
	Triggers map[types.UID]recordedTrigger `json:"triggers,omitempty"`
}

type recordedObject struct {
	Name string `json:"n"`
	version
}

type recordedTrigger struct {
	Kind       string `json:"kind"`
	Generation int64  `json:"generation"`
	// Sent has one bit for each of the record's objects, lowest first.
	Sent []byte `json:"sent"`
}

// pack turns the histories into a record. The objects are sorted, so equal histories give an equal record, which need
// not be written again.
func pack(histories map[types.UID]*history) record {
	index := map[recordedObject]int{}
	for _, h := range histories {
		for name, sent := range h.sent {
			index[recordedObject{name, sent}] = 0
		}
	}
	r := record{Triggers: map[types.UID]recordedTrigger{}}
	r.Objects = slices.SortedFunc(maps.Keys(index), func(a, b recordedObject) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID), cmp.Compare(a.ResourceVersion, b.ResourceVersion))
	})
	for at, o := range r.Objects {
		index[o] = at
	}
	for uid, h := range histories {
		bitmap := make([]byte, (len(r.Objects)+7)/8)
		for name, sent := range h.sent {
			at := index[recordedObject{name, sent}]
			bitmap[at/8] |= 1 << (at % 8)
		}
		r.Triggers[uid] = recordedTrigger{Kind: h.kind, Generation: h.generation, Sent: bitmap}
	}
	return r
}

// checkSize refuses a record that would unpack to too many entries. The tenant can edit its Lease, and a small bitmap
// that is full of ones stands for a great many.
func (r record) checkSize() error {
	count := 0
	for _, trigger := range r.Triggers {
		for _, b := range trigger.Sent {
			count += bits.OnesCount8(b)
		}
	}
	if count > maxRecorded {
		return fmt.Errorf("%w: the triggers' objects add up to %d, and the limit is %d", checkpoint.ErrTooLarge, count, maxRecorded)
	}
	return nil
}

// unpack returns the history of one trigger, or nil.
func (r record) unpack(uid types.UID) *history {
	trigger, found := r.Triggers[uid]
	if !found {
		return nil
	}
	h := &history{kind: trigger.Kind, generation: trigger.Generation, sent: map[string]version{}}
	for at, o := range r.Objects {
		if at/8 < len(trigger.Sent) && trigger.Sent[at/8]&(1<<(at%8)) != 0 {
			h.sent[o.Name] = o.version
		}
	}
	return h
}
