package records

import (
	"math"
	"time"
)

const (
	firstBucket        = 250 * time.Microsecond
	bucketsPerDoubling = 4
)

// Histogram counts durations. Bucket 0 has those up to 0.25 ms, and each further one ends 19% later than the one before.
// Histograms are stored, so these bounds must not change.
type Histogram []int64

// Observe counts one duration.
func (h *Histogram) Observe(took time.Duration) {
	bucket := int(math.Ceil(bucketsPerDoubling * math.Log2(float64(max(took, firstBucket))/float64(firstBucket))))
	h.grow(bucket + 1)
	(*h)[bucket]++
}

// Add counts in another's durations.
func (h *Histogram) Add(other Histogram) {
	h.grow(len(other))
	for bucket, count := range other {
		(*h)[bucket] += count
	}
}

func (h *Histogram) grow(buckets int) {
	if missing := buckets - len(*h); missing > 0 {
		*h = append(*h, make(Histogram, missing)...)
	}
}

// Quantile returns the middle of the bucket that holds it, which is within 10% of the true value. It is 0 for an empty histogram.
func (h Histogram) Quantile(q float64) time.Duration {
	var total int64
	for _, count := range h {
		total += count
	}
	rank := int64(math.Ceil(q * float64(total)))
	for bucket, count := range h {
		rank -= count
		if count > 0 && rank <= 0 {
			return time.Duration(float64(firstBucket) * math.Exp2((float64(bucket)-0.5)/bucketsPerDoubling))
		}
	}
	return 0
}
