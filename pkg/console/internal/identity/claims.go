package identity

import (
	"cmp"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

// googleIssuer is how Google's discovery document spells it. Some of its tokens leave the scheme out.
const googleIssuer = "https://accounts.google.com"

func canonicalIssuer(issuer string) string {
	if "https://"+issuer == googleIssuer {
		return googleIssuer
	}
	return issuer
}

// claims are a JWT's.
type claims jwt.MapClaims

// get returns a claim, or nil. A name with dots is a path into nested claims, as in "realm_access.roles". But names
// may hold dots themselves, as in "https://example.com/roles", so at each level the longest name that exists is taken.
func (c claims) get(name string) any {
	if value, exists := c[name]; exists {
		return value
	}
	for end := strings.LastIndex(name, "."); end > 0; end = strings.LastIndex(name[:end], ".") {
		if nested, isObject := c[name[:end]].(map[string]any); isObject {
			return claims(nested).get(name[end+1:])
		}
	}
	return nil
}

// text is empty for a claim that is missing, or no string.
func (c claims) text(name string) string {
	text, _ := c.get(name).(string)
	return text
}

// trusted is [claims.get] for a claim that decides who someone is. Many issuers let anyone enter any address, so that
// counts only if it is verified. Some send the flag as text.
func (c claims) trusted(name string) any {
	if verified := c["email_verified"]; name == "email" && verified != true && verified != "true" {
		return nil
	}
	return c.get(name)
}

// has reports whether the claim is that value, or lists it.
func (c claims) has(name, value string) bool {
	claimed := c.trusted(name)
	listed, _ := claimed.([]any)
	return claimed == value || slices.Contains(listed, any(value))
}

// subjectOf returns who the token is about, by the claim that the stand has chosen.
func (s Stand) subjectOf(c claims) (string, error) {
	name := cmp.Or(s.SubjectClaim, "sub")
	subject, _ := c.trusted(name).(string)
	switch {
	case subject != "":
		return subject, nil
	case c.text(name) != "":
		return "", refused("the token's email is not verified")
	default:
		return "", refused("the token has no claim %s", name)
	}
}
