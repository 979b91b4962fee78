package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

func createNetwork(ctx context.Context) error {
	if err := os.WriteFile(netnsFile, nil, 0o600); err != nil {
		return err
	}
	if err := subprocess.Run(exec.CommandContext(ctx, "unshare", "--net="+netnsFile, "true")); err != nil {
		return err
	}
	// An empty bridge carries the node's address, because not every kernel has dummy devices.
	// Replies from a Service's pod to its neighbour must pass iptables, hence bridge-nf-call.
	const script = `
		ip link set lo up
		ip link add node0 type bridge
		ip address add ` + IP + `/32 dev node0
		ip link set node0 up
		ip route add ` + serviceRange + ` dev node0
		cd /proc/sys/net
		echo 1 >ipv4/ip_forward
		echo 1 >ipv4/tcp_tw_reuse
		echo 20000 65535 >ipv4/ip_local_port_range
		[ -d bridge ] || { echo "the kernel has no bridge netfilter: run modprobe br_netfilter" >&2; exit 1; }
		echo 1 >bridge/bridge-nf-call-iptables`
	if said, err := Command(ctx, "sh", "-ec", script).CombinedOutput(); err != nil {
		return fmt.Errorf("set up the cluster's network: %w\n%s", err, said)
	}
	return nil
}

func networkExists() bool {
	var fs unix.Statfs_t
	return unix.Statfs(netnsFile, &fs) == nil && fs.Type == unix.NSFS_MAGIC
}

// Inside reports whether this process is in the cluster's network.
func Inside() bool { return isInNetwork("/proc/self") }

func isInNetwork(procDir string) bool {
	ours, err := os.Stat(netnsFile)
	if err != nil {
		return false
	}
	theirs, err := os.Stat(procDir + "/ns/net")
	return err == nil && os.SameFile(ours, theirs)
}

func removeNetwork() error {
	if !networkExists() {
		return nil
	}
	if err := unix.Unmount(netnsFile, unix.MNT_DETACH); err != nil && !errors.Is(err, unix.EINVAL) {
		return fmt.Errorf("unmount %s: %w", netnsFile, err)
	}
	return nil
}
