package identity

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestANameCannotPassForAnothers(t *testing.T) {
	for want, claims := range map[string][2]string{
		"ada@example.test (prod:1)":       {"1", "ada@example.test"},
		"prod:auth0|2":                    {"auth0|2", ""},
		"prod:3":                          {"3", "ada@example.test (prod:1)"},
		"prod:4":                          {"4", "ada@example.test\u202e"},
		`prod:"5) \n\x00 (prod:1"`:        {"5) \n\x00 (prod:1", ""},
		"żółw@example.test (prod:żółw@x)": {"żółw@x", "żółw@example.test"},
	} {
		assert.Equal(t, want, NameOf("prod", claims[0], claims[1]))
	}
}
