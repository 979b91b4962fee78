// Package registry pulls trees of code from OCI registries, and pushes builds to them.
package registry

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agent/transfer"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// Client talks to registries.
type Client struct {
	// InsecureHosts may be reached by plain HTTP.
	InsecureHosts []string
	// Secrets hold credentials. The first that names the repository is used.
	Secrets  []agentapi.Object
	Timeouts transfer.Timeouts
}

func (c Client) parse(reference string) (name.Reference, error) {
	parsed, err := name.ParseReference(reference)
	if err == nil && slices.Contains(c.InsecureHosts, parsed.Context().RegistryStr()) {
		return name.ParseReference(reference, name.Insecure)
	}
	return parsed, err
}

// retry calls try with the options for a repository, again after each failure that may pass.
func (c Client) retry(ctx context.Context, repository name.Repository, try func(options []remote.Option) error) error {
	connections := transfer.NewTransport(c.Timeouts)
	defer connections.Close()
	login := findLogin(c.Secrets, repository)
	options := []remote.Option{
		remote.WithContext(ctx),
		remote.WithAuth(login.authenticator),
		remote.WithTransport(httpsOnly{next: connections, except: c.InsecureHosts}),
		// The library's own retries would add to ours.
		remote.WithRetryBackoff(remote.Backoff{Steps: 1}),
		remote.WithRetryStatusCodes(),
	}
	return transfer.Retry(ctx, c.Timeouts.Retry, func() error { return classify(try(options), login) })
}

// classify gives an error of the library its code.
func classify(err error, login login) error {
	answer, answered := errors.AsType[*transport.Error](err)
	switch {
	case answered && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden):
		return failure.New(agentapi.Refused, "%s (%s)", words(answer), login.description)
	case answered:
		return failure.New(transfer.CodeOf(answer.StatusCode), "%s", words(answer))
	case err == nil, failure.IsTyped(err), errors.As(err, new(*fs.PathError)), errors.As(err, new(*os.LinkError)):
		return err
	case errors.Is(err, http.ErrSchemeMismatch):
		return failure.New(agentapi.Refused, "the registry speaks plain HTTP, and is not among the install's insecure registries")
	default:
		return failure.New(agentapi.Refused, "%v", err)
	}
}

func words(answer *transport.Error) string {
	return failure.Words(strings.NewReader(answer.Error()), 1024)
}

// httpsOnly refuses plain HTTP but to some hosts. The library would use it for any private address.
type httpsOnly struct {
	next   http.RoundTripper
	except []string
}

func (h httpsOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !slices.Contains(h.except, request.URL.Host) {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, fmt.Errorf("%s is not among the install's insecure registries", request.URL.Host)
	}
	return h.next.RoundTrip(request)
}
