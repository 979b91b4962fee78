package recordstore

import (
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

const (
	// Each stream asks the database twice a second. As maxStreams come near, those who have the most are refused first.
	maxStreams        = 500
	maxAccountStreams = 8
)

// OpenStream takes a place for a followed log.
func (c *Client) OpenStream(account Account) (release func(), err error) {
	if c.streams.Acquire(string(account), 1, maxAccountStreams) != nil {
		return nil, problem.New(http.StatusTooManyRequests,
			"you follow as many logs as you may at this replica, which is at most %d; close one, or poll with the cursor newer", maxAccountStreams)
	}
	return func() { c.streams.Release(string(account), 1) }, nil
}
