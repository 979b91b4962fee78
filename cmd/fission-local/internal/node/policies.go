package node

import (
	"context"
	"errors"
	"os"
	"strconv"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

const (
	// policyEngine is the name of the program that filters packets by the NetworkPolicies, and of its ServiceAccount.
	policyEngine = "kube-network-policies"
	policyQueue  = "100"
	// policyNode is the node that the engine believes it is on, which has no pods. It rewrites its nftables rules at each
	// change of a pod there. That makes the kernel drop the packets in the queue, which costs a connection a second.
	policyNode = "none"
)

// policyDaemon takes only a pod's credentials, so it gets a /run of its own that holds them.
func policyDaemon() daemon {
	const script = `
		account=/run/secrets/kubernetes.io/serviceaccount
		mount -t tmpfs tmpfs /run
		mkdir -p $account
		cp "$0" $account/ca.crt
		cp "$1" $account/token
		shift
		exec "$@"`
	return daemon{policyEngine, []string{
		"env", "KUBERNETES_SERVICE_HOST=" + IP, "KUBERNETES_SERVICE_PORT=" + strconv.Itoa(APIPort),
		"unshare", "--mount", "sh", "-ec", script, pki("ca.crt"), pki(policyEngine + ".token"),
		policyEngine, "-hostname-override=" + policyNode, "-nfqueue-id=" + policyQueue, "-disable-nri",
		"-netfilter-bug-1766-fix=false", "-metrics-bind-address=127.0.0.1:9080",
	}}
}

// EnforceNetworkPolicies turns enforcement on or off, for new connections. It can be repeated.
func EnforceNetworkPolicies(ctx context.Context, on bool) error {
	// This rule sends packets to the engine, whose own rules need a kernel with NFT_QUEUE. In the table mangle it sees a Service's
	// packets with their pod's address, and before kube-proxy can accept them.
	rule := func(action string) error {
		return subprocess.Run(Command(ctx, "iptables", "--wait", "--table", "mangle", action, "FORWARD",
			"--match", "conntrack", "--ctstate", "NEW", "--jump", "NFQUEUE", "--queue-num", policyQueue))
	}
	queued := rule("--check") == nil
	if !on {
		if queued {
			return errors.Join(rule("--delete"), stopPolicyEngine(ctx))
		}
		return stopPolicyEngine(ctx)
	}
	if err := startPolicyEngine(ctx); err != nil || queued {
		return err
	}
	return rule("--append")
}

func startPolicyEngine(ctx context.Context) error {
	if _, err := Daemon(policyEngine).Identity(); err == nil {
		return nil
	}
	token, err := kubectl(ctx, "create", "token", policyEngine, "--namespace=kube-system", "--duration=8760h")
	if err != nil {
		return err
	}
	if err := os.WriteFile(pki(policyEngine+".token"), []byte(token), 0o600); err != nil {
		return err
	}
	if err := start(ctx, policyDaemon()); err != nil {
		return err
	}
	return await(ctx, "the policy engine", func(ctx context.Context) error {
		return subprocess.Run(Command(ctx, "grep", "--quiet", "^ *"+policyQueue+" ", "/proc/net/netfilter/nfnetlink_queue"))
	}, policyEngine)
}

// stopPolicyEngine lets it remove its own rules.
func stopPolicyEngine(ctx context.Context) error {
	id, err := Daemon(policyEngine).Identity()
	if err != nil {
		return nil
	}
	return subprocess.Interrupt(ctx, id)
}
