package api

import (
	"cmp"
	"net/http"

	"github.com/fission-mt/fission-mt/pkg/console/internal/changes"
	"github.com/fission-mt/fission-mt/pkg/console/internal/kubeauth"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
)

// Secrets serves a tenant's secrets. No route returns a value.
type Secrets struct {
	Reader *views.Reader
	Writer *changes.Writer
}

// Register adds its routes.
func (h Secrets) Register(s *server.Server) {
	const one = "/secrets/{secret}"
	s.Add(server.Operation{ID: "listSecrets", Method: http.MethodGet, Path: "/secrets", Summary: "The names of your secrets, and who uses each", Rights: kubeauth.Rights("get", "secrets")},
		server.NoInput(func(r *server.Request) ([]views.Secret, error) { return h.Reader.Secrets(r.Context(), r.Tenant) }))
	s.Add(server.Operation{ID: "putSecret", Method: http.MethodPut, Path: one, Summary: "Set a secret. Running functions get it within seconds", Rights: kubeauth.Rights("create patch", "secrets")},
		server.JSON(h.put))
	s.Add(server.Operation{ID: "deleteSecret", Method: http.MethodDelete, Path: one, Summary: "Delete a secret that no function uses", Rights: kubeauth.Rights("delete", "secrets")},
		server.NoInput(h.delete))
}

type secretValue struct {
	Value string `json:"value" writeOnly:"true" doc:"Up to 64 KiB, passed on exactly"`
}

type secretStored struct {
	Updated bool   `json:"updated"`
	Name    string `json:"name"`
}

func (h Secrets) put(r *server.Request, in secretValue) (secretStored, error) {
	name := r.HTTP.PathValue("secret")
	if err := cmp.Or(checkVariableName("the secret's name", name), checkValue("value", in.Value)); err != nil {
		return secretStored{}, err
	}
	if len(in.Value) > maxSecretBytes {
		return secretStored{}, problem.TooLarge("the value", maxSecretBytes)
	}
	return secretStored{Updated: true, Name: name}, h.Writer.PutSecret(r.Context(), r.Tenant, name, in.Value)
}

func (h Secrets) delete(r *server.Request) (deleted, error) {
	name := r.HTTP.PathValue("secret")
	return deleted{Deleted: true, Name: name}, h.Writer.DeleteSecret(r.Context(), r.Tenant, name)
}
