// Package netprobe is the program in the two pods with which the executor finds out whether the cluster enforces
// NetworkPolicies. A server answers on two ports, of which a policy opens only one to the client.
//
// The agent imports this package, and so it must import nothing of Kubernetes.
package netprobe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Command is the agent's first argument. The second is a [Config], as JSON.
const Command = "network-probe"

// The server's ports. They are neighbours, so that a firewall between nodes treats them alike.
const (
	// ControlPort is open in the chart's policy. It shows that the client can reach the server at all.
	ControlPort = 8470
	// ClosedPort answers only if that policy has no effect.
	ClosedPort = 8471
)

// terminationLog is the file from which the kubelet takes a container's termination message.
const terminationLog = "/dev/termination-log"

// Config is how either pod is started.
type Config struct {
	// ID tells this probe's server from whatever else may answer at its address.
	ID string `json:"id"`
	// Server is the address that the client calls. It is left out for the server itself.
	Server netip.Addr `json:"server,omitzero"`
	// Settle is how long a CNI may take to apply a policy to new pods.
	Settle time.Duration `json:"settle,omitempty"`
	// Timeout is when the client gives up.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Verdict is what a client has found.
type Verdict string

const (
	// Enforced says that the closed port was blocked while the control port answered.
	Enforced Verdict = "Enforced"
	// NotEnforced says that the server still answered on the closed port after [Config.Settle].
	NotEnforced Verdict = "NotEnforced"
	// Inconclusive says that neither was shown.
	Inconclusive Verdict = "Inconclusive"
)

// Result is the client's termination message, as JSON.
type Result struct {
	Verdict Verdict `json:"verdict"`
	// Cause says why the verdict is [Inconclusive].
	Cause string `json:"cause,omitempty"`
}

// ParseResult reads a client's termination message. One that is no result is inconclusive.
func ParseResult(message string) Result {
	var result Result
	err := json.Unmarshal([]byte(message), &result)
	if err == nil && (result.Verdict == Enforced || result.Verdict == NotEnforced) {
		return Result{Verdict: result.Verdict}
	}
	if err == nil && result.Verdict == Inconclusive && result.Cause != "" {
		return result
	}
	return Result{Inconclusive, fmt.Sprintf("the client ended with no result, but with %q", message)}
}

// Main runs the server or the client. It takes the arguments that follow [Command].
func Main(args []string) error {
	if len(args) != 1 {
		return errors.New(Command + " takes one argument, its settings as JSON")
	}
	var cfg Config
	if err := json.Unmarshal([]byte(args[0]), &cfg); err != nil {
		return fmt.Errorf("reading the settings of %s: %w", Command, err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if !cfg.Server.IsValid() {
		return listenAndServe(ctx, cfg.ID)
	}

	message, err := json.Marshal(newClient(cfg).run(ctx))
	if err != nil {
		return err
	}
	return os.WriteFile(terminationLog, message, 0o600)
}
