package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/fission/fission/pkg/auth/hmac"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/agent/transfer"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// Storage is the storage service as one namespace sees it. It signs with that namespace's key and not with the
// service's, so a Package that names another tenant's archive gets nothing. It connects at its first use, and must be closed.
type Storage struct {
	cluster *Cluster
	client  transfer.Client
	tunnel  *tunnel
}

// Storage makes no request.
func (c *Cluster) Storage(namespace string) *Storage {
	return &Storage{cluster: c, client: transfer.Client{Namespace: namespace, Policy: transfer.DefaultPolicy()}}
}

// Connect reads the master key, and forwards a port to the service, unless that is done.
func (s *Storage) Connect(ctx context.Context) error {
	if s.tunnel != nil {
		return nil
	}
	secret, err := s.cluster.Kube.CoreV1().Secrets(s.cluster.Tenancy.InstallNamespace).Get(ctx, "fission-internal-auth", metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading the master key: %w", err)
	}
	for _, field := range []string{"secret", "oldSecret"} {
		if master := secret.Data[field]; len(master) > 0 {
			s.client.Keys = append(s.client.Keys, hmac.DeriveServiceKeyNS(master, hmac.ServiceStoragesvc, s.client.Namespace))
		}
	}
	if s.tunnel, err = openTunnel(ctx, s.cluster); err != nil {
		return fmt.Errorf("forwarding a port to the storage service: %w", err)
	}
	return nil
}

// Close ends the port-forward.
func (s *Storage) Close() {
	if s.tunnel != nil {
		s.tunnel.close()
	}
}

// Download replaces the file's content with the archive at a URL for which [Settings.IsStored] holds. The checksum may be empty.
func (s *Storage) Download(ctx context.Context, address, checksum string, to *os.File) error {
	if err := s.Connect(ctx); err != nil {
		return err
	}
	location, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return err
	}
	// Only the id is taken from the URL, which is a tenant's text.
	id := location.Query().Get("id")
	if location.Path != "/v1/archive" || id == "" {
		return fmt.Errorf("%.200q names no archive of the storage service", address)
	}
	archive := agentapi.Archive{URL: s.tunnel.origin() + "/v1/archive?id=" + url.QueryEscape(id), Stored: true, SHA256: checksum}
	if err := s.client.Download(ctx, archive, to); err != nil {
		return fmt.Errorf("cannot read %.200q from the storage service: %w", id, cause(err))
	}
	return nil
}

// Upload stores the archive, and returns the URL at which the install's pods find it.
func (s *Storage) Upload(ctx context.Context, content *io.SectionReader) (string, error) {
	if err := s.Connect(ctx); err != nil {
		return "", err
	}
	stored, err := s.client.Upload(ctx, s.tunnel.origin(), content, content.Size())
	if err != nil {
		return "", fmt.Errorf("cannot store it: %w", cause(err))
	}
	return "http://" + s.cluster.storageHost() + strings.TrimPrefix(stored.URL, s.tunnel.origin()), nil
}

// cause drops the first part of a transfer's error, which has the port-forward's address.
func cause(err error) error { return cmp.Or(errors.Unwrap(err), err) }
