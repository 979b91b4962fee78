package identity

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABadOperatorIsRefusedAtTheStart(t *testing.T) {
	stands := map[string]Stand{"prod": {Issuer: "https://issuer.test", Audience: "fission"}}
	for rule, cause := range map[Rule]string{
		{Stand: "demo", Subject: "ada"}:                            `"demo" is no stand`,
		{Stand: "dev", Subject: "ada"}:                             `"dev" is no stand`,
		{Stand: "prod"}:                                            "either a subject",
		{Stand: "prod", Claim: "groups"}:                           "either a subject",
		{Stand: "prod", Subject: "ada", Value: "x"}:                "either a subject",
		{Stand: "prod", Subject: "ada", Claim: "team", Value: "x"}: "either a subject",
	} {
		_, err := NewVerifier(stands, true, Operators{Rules: []Rule{rule}})
		assert.ErrorContains(t, err, cause, "%+v", rule)
	}
	_, err := NewVerifier(stands, false, Operators{DemoToken: "operator"})
	assert.ErrorContains(t, err, "demo mode is off")
}
