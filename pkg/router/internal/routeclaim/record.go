package routeclaim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	// recordVersion 2 names unloaded tenants by their UIDs, where version 1 had digests. A record that names none is
	// written in version 1, which older routers read during a rolling upgrade.
	recordVersion = 2
	// maxRecordSize leaves room in an object of 1 MiB. A usual claim takes about 100 bytes.
	maxRecordSize = 900 << 10
)

// Record is the set of one tenant's claims, to be stored outside the tenant.
type Record struct {
	claims map[claimKey]claim
}

// NewRecord returns the record of a tenant that claims nothing.
func NewRecord() *Record { return &Record{claims: map[claimKey]claim{}} }

func (r *Record) add(c claim) { r.claims[c.key()] = c }

// covers reports whether r has all claims of the other, which may be nil.
func (r *Record) covers(other *Record) bool {
	if other == nil {
		return true
	}
	for key := range other.claims {
		if _, found := r.claims[key]; !found {
			return false
		}
	}
	return true
}

// merge returns the claims of both. Either may be nil.
func merge(a, b *Record) *Record {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	merged := &Record{claims: maps.Clone(a.claims)}
	maps.Copy(merged.claims, b.claims)
	return merged
}

// Encode returns JSON with a claim on each line, from the oldest. Equal records give the same text. It also
// returns how many of the youngest claims did not fit.
func (r *Record) Encode() (text string, omitted int) {
	claims := slices.SortedFunc(maps.Values(r.claims), func(a, b claim) int {
		return cmp.Or(a.Since.Compare(b.Since), strings.Compare(a.Host, b.Host), strings.Compare(a.Path, b.Path), cmp.Compare(a.Extent, b.Extent))
	})
	var lines [][]byte
	size := 0
	version := 1
	for _, c := range claims {
		// Strings and a time that was decoded or is our own always encode.
		line, _ := json.Marshal(c)
		size += len(line) + len(",\n")
		if size > maxRecordSize {
			break
		}
		lines = append(lines, line)
		if len(c.Unloaded) > 0 {
			version = recordVersion
		}
	}
	return fmt.Sprintf("{\"version\":%d,\"claims\":[\n%s\n]}\n", version, bytes.Join(lines, []byte(",\n"))), len(claims) - len(lines)
}

// DecodeRecord reads what [Record.Encode] returned.
func DecodeRecord(text string) (*Record, error) {
	var stored struct {
		Version int     `json:"version"`
		Claims  []claim `json:"claims"`
	}
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return nil, fmt.Errorf("decoding the claims: %w", err)
	}
	if stored.Version < 1 || stored.Version > recordVersion {
		return nil, fmt.Errorf("the claims are in version %d, and this router reads up to version %d", stored.Version, recordVersion)
	}
	record := NewRecord()
	for i, c := range stored.Claims {
		if !strings.HasPrefix(c.Path, "/") {
			return nil, fmt.Errorf("the path of claim %d does not begin with a slash", i+1)
		}
		record.add(c)
	}
	return record, nil
}
