package views

import (
	"context"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/tenants"
)

// Secret is all that is ever told of one.
type Secret struct {
	Name      string    `json:"name"`
	UpdatedAt time.Time `json:"updated_at"`
	UsedBy    []string  `json:"used_by" nullable:"false" doc:"The functions that need it"`
}

// Secrets are in order of name.
func (r *Reader) Secrets(ctx context.Context, t tenants.Tenant) ([]Secret, error) {
	s, err := r.store.SecretSnapshot(ctx, t)
	if err != nil {
		return nil, err
	}
	users := s.SecretUsers()
	secrets := []Secret{}
	for _, secret := range s.Secrets() {
		secrets = append(secrets, Secret{Name: secret.Name, UpdatedAt: secret.UpdatedAt, UsedBy: append([]string{}, users[secret.Name]...)})
	}
	return secrets, nil
}
