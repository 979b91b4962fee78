// Package browserlogin gets a token from an issuer's login page, by OAuth's code flow with PKCE.
//
// The issuer sends the browser to the console, whose address is the only one that is registered there. The console finds
// our port in the state, and sends the browser on to it. The code is of no use without the verifier, which stays here.
package browserlogin

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

const loginTimeout = 10 * time.Minute

// Flow is one login. It must be closed.
type Flow struct {
	// URL is the login page.
	URL string

	client          *api.Client
	state, verifier string
	server          *http.Server
	// answers holds the first query that has our state.
	answers chan url.Values
}

// Begin listens for the browser on a free port of this machine.
func Begin(ctx context.Context, client *api.Client) (*Flow, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listening for the browser: %w", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	f := &Flow{client: client, state: "cli." + port + "." + rand.Text(), verifier: oauth2.GenerateVerifier(), answers: make(chan url.Values, 1)}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /callback", f.callback)
	f.server = &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = f.server.Serve(listener) }()

	f.URL, err = client.LoginPage(ctx, f.state, oauth2.S256ChallengeFromVerifier(f.verifier))
	// The system opens whatever it is given, a program too.
	if err == nil && !strings.HasPrefix(f.URL, "https://") && !strings.HasPrefix(f.URL, "http://") {
		err = fmt.Errorf("the console's login page is no web address: %.100q", f.URL)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Flow) callback(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	switch answer := r.URL.Query(); {
	case !f.accept(answer):
		http.Error(w, "This is not the login that fission-mt is waiting for. Open the address that it printed last.", http.StatusBadRequest)
	case answer.Get("code") == "":
		_, _ = io.WriteString(w, "The login has failed. Your terminal says why.\n")
	default:
		_, _ = io.WriteString(w, "You can close this tab, and go back to fission-mt in your terminal.\n")
	}
}

// Paste takes the address at which a browser on another machine has ended. It reports whether that is this login's.
func (f *Flow) Paste(address string) bool {
	parsed, err := url.Parse(strings.TrimSpace(address))
	return err == nil && f.accept(parsed.Query())
}

func (f *Flow) accept(answer url.Values) bool {
	if answer.Get("state") != f.state {
		return false
	}
	select {
	case f.answers <- answer:
	default:
	}
	return true
}

// Wait returns once the browser has come back, or its address has been pasted.
func (f *Flow) Wait(ctx context.Context) (api.Tokens, error) {
	select {
	case <-ctx.Done():
		return api.Tokens{}, ctx.Err()
	case <-time.After(loginTimeout):
		return api.Tokens{}, failure.New(failure.Denied, "nobody has signed in within %.0f minutes; run the command again", loginTimeout.Minutes())
	case answer := <-f.answers:
		if answer.Get("code") == "" {
			return api.Tokens{}, failure.New(failure.Denied, "the login page refuses: %.300s", cmp.Or(answer.Get("error_description"), answer.Get("error"), "it gave no code"))
		}
		return f.client.RedeemCode(ctx, answer.Get("code"), f.verifier)
	}
}

// Close lets the browser get its page first.
func (f *Flow) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if f.server.Shutdown(ctx) != nil {
		_ = f.server.Close()
	}
}
