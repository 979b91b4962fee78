package identity

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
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

// have takes the subject and the claims of a token that the stand has accepted.
func (o Operators) have(stand, subject string, claimed claims) bool {
	return slices.ContainsFunc(o.Rules, func(rule Rule) bool { return rule.Stand == stand && rule.matches(subject, claimed) })
}

func (r Rule) matches(subject string, claimed claims) bool {
	if r.Subject != "" {
		return subject == r.Subject
	}
	return claimed.has(r.Claim, r.Value)
}
