package console_test

import (
	"net/http"
	"testing"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

func TestOnlyTheConfiguredOperatorsSeeAllTenants(t *testing.T) {
	i, boss := newIssuer(t), "boss-"+rand.String(10)
	stand := object{"issuer": i.url, "audience": "fission", "caBundle": i.ca}
	console := startReplica(t, withStands(t, object{"prod": stand, "test": stand}), func(r *replica) {
		r.Config.Tenancy.StaticNamespaces = []string{"default"}
		r.cfg.ExecutorURL = "http://" + harness.FreeAddress(t)
		r.cfg.Operators = `[{stand: prod, subject: ` + boss + `}, {stand: prod, claim: groups, value: admins}, {stand: prod, claim: email, value: ops@example.test}]`
	})

	for name, row := range map[string]struct {
		token, env string
		operator   bool
	}{
		"the subject":                   {i.sign(boss, nil), "prod", true},
		"the claim":                     {i.sign("a", jwt.MapClaims{"groups": "admins"}), "prod", true},
		"a claim that lists the value":  {i.sign("b", jwt.MapClaims{"groups": []any{object{}, "admins"}}), "prod", true},
		"a verified address":            {i.sign("ops", jwt.MapClaims{"email_verified": true}), "prod", true},
		"one verified in text":          {i.sign("ops", jwt.MapClaims{"email_verified": "true"}), "prod", true},
		"one unverified in text":        {i.sign("ops", jwt.MapClaims{"email_verified": "false"}), "prod", false},
		"an unverified address":         {i.sign("ops", nil), "prod", false},
		"another value":                 {i.sign("c", jwt.MapClaims{"groups": []string{"admins-to-be"}}), "prod", false},
		"the subject, at another stand": {i.sign(boss, nil), "test", false},
		"the subject, as a demo token":  {boss, "prod", false},
		"the local cluster's token":     {"local-operator", "", false},
	} {
		u := console.subject(t, "", row.token).with("X-Auth-Env", row.env)
		assert.Equal(t, row.operator, u.expect(http.StatusOK, "GET /me", nil)["operator"], name)
		if !row.operator {
			u.refused(http.StatusNotFound, "no such route", "GET /operator/tenants", nil)
			continue
		}
		harness.Eventually(t, func(c *assert.CollectT) {
			assert.Contains(c, u.do("GET /operator/tenants?search=default&limit=1000", nil).body, `"namespace":"default","source":"static"`)
		})
	}

	u := console.subject(t, boss, i.signWith(jwt.SigningMethodRS256, newKey(t), boss, nil)).with("X-Auth-Env", "prod")
	u.refused(http.StatusUnauthorized, "signature", "GET /operator/tenants", nil)
	u.token = i.sign(boss, nil)
	u.refused(http.StatusBadRequest, "limit", "GET /operator/tenants?limit=1001", nil)
	assert.Equal(t, []any{"prod", "test"}, u.with("X-Auth-Token", "").expect(http.StatusOK, "GET /info", nil)["envs"])
	// An operator needs no tenant.
	u.assertNoNamespace()
}
