package identity

import (
	"fmt"
	"regexp"
)

var (
	// An address has no space and no bracket, so that it cannot bring along a subject of its own.
	emailForm = regexp.MustCompile(`^[^\pZ\pC()@]{1,64}@[^\pZ\pC()@]{1,190}$`)
	// Any other subject is quoted.
	plainSubject = regexp.MustCompile(`^[^\pZ\pC()"]{1,255}$`)
)

// NameOf gives "ada@example.com (prod:1234)", or "prod:1234" without an address. Many issuers let anyone enter any
// address, so the subject is always there too.
func NameOf(stand, subject, email string) string {
	if !plainSubject.MatchString(subject) {
		subject = fmt.Sprintf("%.255q", subject)
	}
	if !emailForm.MatchString(email) {
		return stand + ":" + subject
	}
	return email + " (" + stand + ":" + subject + ")"
}
