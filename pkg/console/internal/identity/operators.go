package identity

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"

	"github.com/golang-jwt/jwt/v5"
)

// Operators are those who may see all tenants.
type Operators struct {
	Rules []Rule
	// DemoToken is the one token of demo mode that is an operator's. No rule applies to that mode.
	DemoToken string
}

// Rule matches the JWTs of one stand that have the subject, or whose claim is or lists the value.
type Rule struct {
	Stand   string `json:"stand"`
	Subject string `json:"subject"`
	Claim   string `json:"claim"`
	Value   string `json:"value"`
}

func (o Operators) validate(stands map[string]Stand, demo bool) error {
	for i, rule := range o.Rules {
		if _, configured := stands[rule.Stand]; !configured {
			return fmt.Errorf("entry %d of CONSOLE_OPERATORS: %q is no stand of CONSOLE_STANDS", i+1, rule.Stand)
		}
		if (rule.Subject == "") == (rule.Claim == "") || (rule.Claim == "") != (rule.Value == "") {
			return fmt.Errorf("entry %d of CONSOLE_OPERATORS: it needs either a subject, or a claim and a value", i+1)
		}
	}
	if o.DemoToken != "" && !demo {
		return errors.New("CONSOLE_DEMO_OPERATOR: demo mode is off")
	}
	return nil
}

// Any reports whether anyone can be an operator.
func (o Operators) Any() bool { return len(o.Rules) > 0 || o.DemoToken != "" }

func (o Operators) haveDemoToken(token string) bool {
	return o.DemoToken != "" && subtle.ConstantTimeCompare([]byte(token), []byte(o.DemoToken)) == 1
}

// haveJWT takes a token that the stand has accepted. It decodes the token anew, since a rule may name any claim.
func (o Operators) haveJWT(stand, token string) bool {
	if len(o.Rules) == 0 {
		return false
	}
	claimed := jwt.MapClaims{}
	if _, _, err := jwt.NewParser().ParseUnverified(token, claimed); err != nil {
		return false
	}
	return slices.ContainsFunc(o.Rules, func(rule Rule) bool { return rule.Stand == stand && rule.matches(claimed) })
}

func (r Rule) matches(claimed jwt.MapClaims) bool {
	if r.Subject != "" {
		return claimed["sub"] == r.Subject
	}
	// Many issuers let anyone enter any address, and some send the flag as text.
	if verified := claimed["email_verified"]; r.Claim == "email" && verified != true && verified != "true" {
		return false
	}
	listed, _ := claimed[r.Claim].([]any)
	return claimed[r.Claim] == r.Value || slices.Contains(listed, any(r.Value))
}
