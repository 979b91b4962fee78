package input

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// unknownField is the refusal of a field that the struct lacks. It names the nearest one that can be set.
func (o object) unknownField(place, name string) error {
	name = fmt.Sprintf("%.64s", name)
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(o.fields)), func(name string) bool { return isReadOnly(o.fields[name]) })
	if len(known) == 0 {
		return problem.Invalid("%s has the field %q, but this route takes none there", place, name)
	}
	return problem.Invalid("%s has the field %q, which this route does not take; the nearest is %q, of %s",
		place, name, nearest(name, known), strings.Join(known, ", "))
}

// nearest disregards case. It measures by the share of a name that differs, or else short names would be near to all.
func nearest(name string, known []string) string {
	var best string
	least := math.Inf(1)
	for _, candidate := range known {
		share := float64(editDistance(strings.ToLower(name), strings.ToLower(candidate))) / float64(max(len(name), len(candidate)))
		if share < least {
			best = candidate
			least = share
		}
	}
	return best
}

// editDistance is the Levenshtein distance, in bytes.
func editDistance(a, b string) int {
	// row[j] is the distance between the part of a that has been read and b[:j].
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			replaced := diagonal
			if a[i] != b[j] {
				replaced++
			}
			diagonal = row[j+1]
			row[j+1] = min(replaced, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
