package api

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

const (
	// maxLiteralReads is how many literals, of about 1 MiB at most, are in memory for one tenant.
	maxLiteralReads = 2
	// literalMemory is what all tenants' literals may take while slow callers read them. An agent that is refused tries again.
	literalMemory  = 64 << 20
	literalTimeout = 30 * time.Second
)

// literal serves the code that a tenant's Package holds in itself. The pod of a Deployment gets it here, since it has no
// token with which to read the Package, and must start while the executor is down.
func (s *server) literal(w http.ResponseWriter, r *http.Request, who caller) error {
	tenant, served := s.Tenants.Get(who.namespace)
	if !served || who.tenant != tenant.Tenant {
		return refuse(http.StatusForbidden, "only a tenant's own key reads its Packages")
	}
	ctx, cancel := context.WithTimeout(r.Context(), literalTimeout)
	defer cancel()
	select {
	case tenant.literalReads <- struct{}{}:
		defer func() { <-tenant.literalReads }()
	case <-ctx.Done():
		return refuse(http.StatusTooManyRequests, "the namespace reads too many Packages at once")
	}

	query := r.URL.Query()
	name := query.Get(wellknown.LiteralPackageParameter)
	// The service may list Packages, and not get one.
	found, err := s.Packages(tenant.apiRate.Context(ctx), who.namespace, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String(),
	})
	if err != nil {
		return err
	}
	if len(found.Items) != 1 {
		return refuse(http.StatusNotFound, "there is no Package %.253q", name)
	}
	code := found.Items[0].Spec.Deployment.Literal
	sum := sha256.Sum256(code)
	if hex.EncodeToString(sum[:]) != query.Get(wellknown.LiteralChecksumParameter) {
		return refuse(http.StatusNotFound, "Package %q has other code by now", name)
	}
	size := int64(len(code))
	if s.literals.Acquire(who.namespace, size, maxLiteralReads) != nil {
		return refuse(http.StatusTooManyRequests, "the service sends too many Packages at once")
	}
	defer s.literals.Release(who.namespace, size)
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.Itoa(len(code)))
	// These fail only if the caller has left.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(literalTimeout))
	_, _ = w.Write(code)
	return nil
}
