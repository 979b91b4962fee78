package functions

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/pkg/internal/podclient"
)

const (
	// storageTimeout covers a restart of the storage service, which has one replica if it keeps archives on a volume.
	storageTimeout    = time.Minute
	storageRetryPause = 500 * time.Millisecond
)

// failedDownload matches the fetcher's words for a server that is away or busy, and captures that server's host.
// The fetcher's status is 400 whatever the cause.
var failedDownload = regexp.MustCompile(`^(?:error fetching deploy package: )?failed to download url from archive https?://([^/:\s]+)\S*: ` +
	`(?:(?:429|502|503|504)\b|.*(?:\b(?:dial|read) tcp\b|\bEOF$))`)

// retryWhileStorageIsAway repeats a call of a fetcher that could not download from our own storage service. The same
// pod will do, since nothing has reached its runtime. A tenant's own server that is down fails the start at once.
func (t *tenant) retryWhileStorageIsAway(ctx context.Context, specialize func() error) error {
	giveUp := time.Now().Add(storageTimeout)
	for {
		err := specialize()
		if !t.storageIsAway(err) || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(storageRetryPause):
		}
	}
}

func (t *tenant) storageIsAway(err error) bool {
	refusal, answered := errors.AsType[*podclient.StatusError](err)
	if !answered {
		return false
	}
	found := failedDownload.FindStringSubmatch(refusal.Message)
	return found != nil && (found[1] == t.StorageHost || strings.HasPrefix(found[1], t.StorageHost+".svc"))
}
