package node

import (
	"context"
	"strconv"
)

// daemonNames are in the order in which they are stopped: the kubelet first, so that it restarts nothing.
func daemonNames() []string {
	return []string{"kubelet", "containerd", "kube-proxy", "coredns", "kube-scheduler", "kube-controller-manager", "kube-apiserver", "etcd"}
}

// daemon is a command line and the name that it is recorded under.
type daemon struct {
	name string
	args []string
}

func program(name string, flags ...string) daemon {
	return daemon{name, append([]string{name}, flags...)}
}

func start(ctx context.Context, daemons ...daemon) error {
	for _, d := range daemons {
		if err := Daemon(d.name).Start(Command(context.WithoutCancel(ctx), d.args...)); err != nil {
			return err
		}
	}
	return nil
}

func etcd() daemon {
	// A cluster that crashed is replaced, so nothing needs to reach the disk.
	return program("etcd", "--data-dir="+stateDir+"/etcd", "--unsafe-no-fsync", "--quota-backend-bytes=8589934592", "--logger=zap",
		"--listen-client-urls=http://127.0.0.1:2379", "--advertise-client-urls=http://127.0.0.1:2379", "--listen-peer-urls=http://127.0.0.1:2380")
}

func apiServer() daemon {
	return program("kube-apiserver",
		"--etcd-servers=http://127.0.0.1:2379",
		"--advertise-address="+IP,
		"--secure-port="+strconv.Itoa(APIPort),
		"--service-cluster-ip-range="+serviceRange,
		"--authorization-mode=Node,RBAC",
		// As strict as the strictest distributions.
		"--enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement",
		"--allow-privileged",
		"--client-ca-file="+pki("ca.crt"),
		"--tls-cert-file="+pki("apiserver.crt"),
		"--tls-private-key-file="+pki("apiserver.key"),
		"--kubelet-client-certificate="+pki("apiserver-kubelet-client.crt"),
		"--kubelet-client-key="+pki("apiserver-kubelet-client.key"),
		"--kubelet-preferred-address-types=InternalIP",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file="+pki("sa.pub"),
		"--service-account-signing-key-file="+pki("sa.key"))
}

func controllerManager() daemon {
	return program("kube-controller-manager",
		"--kubeconfig="+pki("controller-manager.conf"),
		"--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=500", "--kube-api-burst=1000",
		// After an outage of the API server it can take a minute to watch again, and would take the node for dead.
		"--node-monitor-grace-period=10m",
		"--use-service-account-credentials",
		"--root-ca-file="+pki("ca.crt"),
		"--service-account-private-key-file="+pki("sa.key"),
		"--flex-volume-plugin-dir="+stateDir+"/volume-plugins")
}

func scheduler() daemon {
	return program("kube-scheduler", "--kubeconfig="+pki("scheduler.conf"),
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000")
}

func kubeProxy() daemon {
	// The zeros keep it from changing host-wide settings.
	return program("kube-proxy", "--kubeconfig="+adminConfig, "--hostname-override="+nodeName,
		"--proxy-mode=iptables", "--cluster-cidr="+podRange, "--oom-score-adj=0",
		"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0")
}

func coreDNS() daemon {
	return program("coredns", "-conf", config("Corefile"))
}

// containerd gets a mount namespace, which the kubelet joins. The pods' mounts and network namespaces exist
// only there, and go with its last process. The folders whose paths cannot be configured are covered there too.
// On a host that mounts both versions of cgroups, the namespace keeps only version 1, since crun refuses the mix.
func containerd() daemon {
	const script = `
		! mountpoint --quiet /sys/fs/cgroup/unified || umount /sys/fs/cgroup/unified
		mount --make-rshared /
		for dir in /run/containerd /var/lib/cni /var/lib/kubelet /var/log/containers; do
			mkdir -p $dir
			mount -t tmpfs tmpfs $dir
		done
		exec containerd --config "$0"`
	return daemon{"containerd", []string{"unshare", "--mount", "--propagation=slave", "sh", "-ec", script, config("containerd.toml")}}
}

func kubelet(containerdPID int) daemon {
	return daemon{"kubelet", []string{
		"nsenter", "--mount", "--target=" + strconv.Itoa(containerdPID), "--", "kubelet",
		"--config=" + config("kubelet.yaml"), "--kubeconfig=" + pki("kubelet.conf"),
		"--root-dir=" + stateDir + "/kubelet", "--cert-dir=" + stateDir + "/kubelet/pki",
		"--hostname-override=" + nodeName, "--node-ip=" + IP,
	}}
}
