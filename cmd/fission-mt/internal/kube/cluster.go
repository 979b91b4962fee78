// Package kube is the way of someone who has a kubeconfig, and no token: it reaches the console through the API server's
// proxy, proves the user's identity to it, and reads pods' logs.
//
// It takes only the transport from client-go, whose typed clients would double the size of the program.
package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // For kubeconfigs with an auth-provider.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

const (
	// requestTimeout leaves time for a credential plugin that asks the user to sign in.
	requestTimeout = 3 * time.Minute
	maxStatusBytes = 64 << 10
)

// ErrNoKubeconfig says that there is none, or that it has no current context.
var ErrNoKubeconfig = errors.New("there is no kubeconfig with a current context")

// Options are those of kubectl. Each may be empty.
type Options struct{ Kubeconfig, Context, Namespace string }

// Cluster is an API server, and the user's namespace there.
type Cluster struct {
	// Server is the API server's address, without a last slash.
	Server, Namespace string
	transport         http.RoundTripper
}

// Load reads the kubeconfig as kubectl does. It makes no request.
func Load(options Options) (*Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = options.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: options.Context}
	overrides.Context.Namespace = options.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, &failure.Error{Kind: failure.Denied, Err: ErrNoKubeconfig}
	} else if err != nil {
		return nil, failure.New(failure.Invalid, "reading the kubeconfig: %w", err)
	}
	namespace, _, namespaceErr := loader.Namespace()
	server, _, serverErr := rest.DefaultServerUrlFor(config)
	transport, transportErr := rest.TransportFor(config)
	if err := errors.Join(namespaceErr, serverErr, transportErr); err != nil {
		return nil, failure.New(failure.Invalid, "reading the kubeconfig: %w", err)
	}
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, failure.New(failure.Invalid, "%q cannot be the name of a namespace", namespace)
	}
	return &Cluster{Server: strings.TrimSuffix(server.String(), "/"), Namespace: namespace, transport: transport}, nil
}

func namespacePath(namespace string) string { return "/api/v1/namespaces/" + url.PathEscape(namespace) }

// open returns the body of a success.
func (c *Cluster) open(ctx context.Context, method, target string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.Server+target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, failure.New(failure.Unavailable, "cannot reach Kubernetes at %s: %w", c.Server, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	content, _ := io.ReadAll(io.LimitReader(response.Body, maxStatusBytes))
	status, ok := parseStatus(content)
	if !ok {
		status = metav1.Status{Code: int32(response.StatusCode), Message: response.Status}
	}
	return nil, errorOf(status)
}

// exchange sends one object, and reads another. Each may be nil.
func (c *Cluster) exchange(ctx context.Context, method, target string, in, out any) (err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var content []byte
	if in != nil {
		if content, err = json.Marshal(in); err != nil {
			return err
		}
	}
	body, err := c.open(ctx, method, target, content)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	if out == nil {
		return nil
	}
	if err := json.NewDecoder(body).Decode(out); err != nil {
		return failure.New(failure.Unavailable, "reading the reply of Kubernetes: %w", err)
	}
	return nil
}

// parseStatus tells the API server's own errors from the console's.
func parseStatus(body []byte) (status metav1.Status, ok bool) {
	err := json.Unmarshal(body, &status)
	return status, err == nil && status.Kind == "Status"
}

func errorOf(status metav1.Status) error {
	switch code := int(status.Code); code {
	case http.StatusUnauthorized:
		return failure.New(failure.Denied, "Kubernetes does not accept the credentials in your kubeconfig; renew them")
	case http.StatusForbidden:
		return failure.New(failure.Denied, "Kubernetes refuses: %s; check the namespace, or ask for a RoleBinding to the ClusterRole fission-developer there", status.Message)
	case http.StatusUnprocessableEntity:
		return failure.New(failure.Other, "Kubernetes refuses: %s", status.Message)
	default:
		return failure.New(api.KindOfStatus(code), "Kubernetes answers: %s", status.Message)
	}
}
