package profile

import (
	"cmp"
	"math"

	"k8s.io/apimachinery/pkg/api/resource"
)

// fallbackRate is the most calls a second that a tenant gets while nothing is known of its profile.
const fallbackRate = 20

// fallback returns what holds for a tenant whose profile this process has never known. That profile may have been
// the strictest of all, so nothing new starts: no pod is made and no archive stored. Warm functions answer, within
// the lowest limits of any profile in the set, which may be empty.
func (s Set) fallback() *Profile {
	strictest := &Profile{
		Unknown:           true,
		Network:           Isolated,
		PodSecurity:       "restricted",
		RequestsPerSecond: fallbackRate,
		RequestBurst:      fallbackRate,
		// 0 would set no limit.
		ColdStarts: 1,
		Builds:     1,
		Storage:    *resource.NewQuantity(1, resource.BinarySI),
	}
	// A shorter one would delete records because of a misspelt name.
	strictest.LogRetention.Duration = defaultLogRetention
	// Only a negative limit is an error.
	_ = strictest.fillDefaults()
	for _, p := range s {
		if p.RequestsPerSecond > 0 {
			// A burst of 0 is one second's requests.
			burst := cmp.Or(p.RequestBurst, int(math.Ceil(p.RequestsPerSecond)))
			strictest.RequestsPerSecond = min(strictest.RequestsPerSecond, p.RequestsPerSecond)
			strictest.RequestBurst = min(strictest.RequestBurst, burst)
		}
		strictest.lowerTo(p.Limits)
	}
	return strictest
}
