package problem

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

var (
	faultyField = regexp.MustCompile(`^([a-z_]{1,20}|functionName)[:.\[]`)
	failedStep  = regexp.MustCompile(`^the code failed to (build|load)`)
)

// Summary says what is wrong for the audit trail, which must hold no code and no value of a variable or a secret.
// The messages of three statuses can quote those, and so are left out. The others quote only names that have been checked.
func (p *Problem) Summary() string {
	switch p.Status {
	case http.StatusBadRequest:
		if field := faultyField.FindStringSubmatch(p.Message); field != nil {
			return "the field " + field[1] + " is invalid"
		}
		return "the input is invalid"
	case http.StatusNotFound:
		return "there is no such object"
	case http.StatusUnprocessableEntity:
		return cmp.Or(failedStep.FindString(p.Message), "the code cannot run")
	default:
		line, _, _ := strings.Cut(p.Message, "\n")
		return fmt.Sprintf("%.300s", line)
	}
}
