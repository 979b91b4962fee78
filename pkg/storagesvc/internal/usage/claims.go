package usage

import (
	"context"
	"sync/atomic"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
)

const (
	// trustedFor is how long a list may say yes. A no always takes a list that is newer than the question.
	trustedFor = 5 * time.Minute
	// After a list, the next waits for restFactor times as long as it took, whoever asks.
	restFactor   = 4
	shortestRest = 250 * time.Millisecond
	listTimeout  = 2 * time.Minute
)

// Claims answers whose Packages refer to an archive. It is asked only about archives whose id does not settle
// whose they are, so it lists on demand instead of holding a watch on the whole cluster.
type Claims struct {
	packages Packages
	latest   atomic.Pointer[census]
	// turn is held while a list is made, and guards restUntil.
	turn      chan struct{}
	restUntil time.Time
}

// Claim is a namespace's wish to read an archive.
type Claim struct {
	Archive, Namespace string
	// Since is when the namespace was created. What was listed before is about its predecessor.
	Since time.Time
	// First demands that no other namespace has an older Package that refers to the archive.
	First bool
}

type census struct {
	begun time.Time
	// oldest holds, by archive and namespace, when the oldest Package that refers to it was created.
	oldest map[string]map[string]time.Time
}

// NewClaims lists nothing yet.
func NewClaims(packages Packages) *Claims {
	return &Claims{packages: packages, turn: make(chan struct{}, 1)}
}

// Holds reports whether a Package in the claim's namespace refers to the archive.
func (c *Claims) Holds(ctx context.Context, claim Claim) (bool, error) {
	asked := time.Now()
	// Since is rounded down to the second.
	if known := c.latest.Load(); known != nil && asked.Sub(known.begun) < trustedFor && known.begun.After(claim.Since.Add(time.Second)) && known.holds(claim) {
		return true, nil
	}
	fresh, err := c.newerThan(ctx, asked)
	return err == nil && fresh.holds(claim), err
}

func (c *Claims) newerThan(ctx context.Context, asked time.Time) (*census, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if known := c.latest.Load(); known != nil && known.begun.After(asked) {
		return known, nil
	}
	select {
	case <-time.After(time.Until(c.restUntil)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	// Others wait for this list too, so a caller who leaves must not end it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), listTimeout)
	defer cancel()
	fresh := &census{begun: time.Now(), oldest: map[string]map[string]time.Time{}}
	err := eachReference(ctx, c.packages, fresh.add)
	c.restUntil = time.Now().Add(max(shortestRest, restFactor*time.Since(fresh.begun)))
	if err != nil {
		return nil, err
	}
	c.latest.Store(fresh)
	return fresh, nil
}

func (c *census) add(pkg *fv1.Package, archive string) {
	if c.oldest[archive] == nil {
		c.oldest[archive] = map[string]time.Time{}
	}
	if known, ok := c.oldest[archive][pkg.Namespace]; !ok || pkg.CreationTimestamp.Time.Before(known) {
		c.oldest[archive][pkg.Namespace] = pkg.CreationTimestamp.Time
	}
}

func (c *census) holds(claim Claim) bool {
	own, refers := c.oldest[claim.Archive][claim.Namespace]
	for _, other := range c.oldest[claim.Archive] {
		if claim.First && other.Before(own) {
			return false
		}
	}
	return refers
}
