package lint

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/fission-mt/fission-mt/internal/archive"
)

const maxReplyBytes = 8 << 20

type submission struct {
	Name   string `json:"name"`
	Source []byte `json:"source"`
	Format string `json:"format,omitempty"`
}

// ask has a language's fission-lint server fill in the reports of its files.
func (l *Linter) ask(ctx context.Context, language string, tree *tree, sources []*source) error {
	submissions := make([]submission, len(sources))
	unloadable := make([]error, len(sources))
	manifests := manifests{tree: tree, read: map[string]manifest{}}
	for i, source := range sources {
		// A nil slice would be sent as null.
		submissions[i] = submission{Name: source.Name, Source: append([]byte{}, source.Content...)}
		submissions[i].Format, unloadable[i] = manifests.moduleFormat(source.Name)
	}
	reports, err := l.post(ctx, language, submissions)
	if err != nil {
		return err
	}
	for i, source := range sources {
		source.report = reports[i]
		if source.Error == "" && unloadable[i] != nil {
			source.Error = unloadable[i].Error()
		}
	}
	return nil
}

func (l *Linter) post(ctx context.Context, language string, submissions []submission) ([]report, error) {
	unavailable := func(cause error) error { return fmt.Errorf("%w: %s: %w", ErrUnavailable, language, cause) }
	if l.parsers[language] == "" {
		return nil, unavailable(errors.New("none is configured"))
	}
	body, err := json.Marshal(submissions)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(l.parsers[language], "/")+"/lint", bytes.NewReader(body))
	if err != nil {
		return nil, unavailable(err)
	}
	request.Header.Set("Content-Type", "application/json")
	// A refusal then arrives before the body is sent, rather than as a broken connection.
	request.Header.Set("Expect", "100-continue")
	response, err := l.client.Do(request)
	if err != nil {
		return nil, unavailable(err)
	}
	defer response.Body.Close()

	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusTooManyRequests:
		return nil, ErrBusy
	case http.StatusRequestEntityTooLarge:
		return nil, fmt.Errorf("%w: %w for the %s parser", ErrInvalid, archive.ErrTooLarge, language)
	default:
		message, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		return nil, unavailable(fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(message)))
	}
	var reports []report
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&reports); err != nil {
		return nil, unavailable(err)
	}
	if len(reports) != len(submissions) {
		return nil, unavailable(fmt.Errorf("it reported on %d of %d files", len(reports), len(submissions)))
	}
	return reports, nil
}
