package page

import (
	"net/http"
	"regexp"
)

const (
	// InvitationPath is followed by an invitation's code. That lies in the fragment, which no server's log gets.
	InvitationPath = basePath + "#/join/"
	// callbackPath is the one redirect URI that the operator registers at an issuer.
	callbackPath = basePath + "callback"
)

var clientState = regexp.MustCompile(`^cli\.([1-9]\d{3,4})\.`)

// callback passes an issuer's answer on to whoever began the login: the page, or the command-line client on the user's
// own machine. The code in it is of no use without the verifier, which only they hold.
func callback(w http.ResponseWriter, r *http.Request) {
	answer := r.URL.Query()
	target := basePath + "#/callback?"
	if state := clientState.FindStringSubmatch(answer.Get("state")); state != nil {
		target = "http://127.0.0.1:" + state[1] + "/callback?"
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Location", target+answer.Encode())
	w.WriteHeader(http.StatusSeeOther)
}
