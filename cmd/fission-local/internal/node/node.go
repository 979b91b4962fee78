// Package node runs a single Kubernetes node in a network namespace that has no route out.
// A machine has one, at fixed paths, so that any checkout can find and stop it.
package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

const (
	nodeName = "fission-local"
	stateDir = "/var/lib/" + nodeName
	runDir   = "/run/" + nodeName
	lockFile = runDir + ".lock"

	binDir    = stateDir + "/bin"
	configDir = stateDir + "/config"
	daemonDir = stateDir + "/daemons"
	pkiDir    = stateDir + "/pki"
	netnsFile = runDir + "/netns"
	socket    = runDir + "/containerd.sock"
	// startedFile tells a complete start from an interrupted one.
	startedFile = runDir + "/started"
	// adminConfig is the daemons' own, so that users may edit Kubeconfig.
	adminConfig = pkiDir + "/super-admin.conf"

	serviceRange = "10.96.0.0/16"
	podRange     = "10.244.0.0/22"
	systemPath   = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

	// Kubeconfig holds an administrator's credentials, and works inside and outside the cluster's network.
	Kubeconfig = stateDir + "/kubeconfig"
	// IP is the node's address, where the cluster's DNS answers too.
	IP = "10.200.0.1"
	// APIPort is the API server's port.
	APIPort = 16443
)

// Lock waits until no other command is changing the cluster. Closing the result lets the next one in.
func Lock(ctx context.Context, out io.Writer) (io.Closer, error) {
	file, err := os.OpenFile(lockFile, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	try := func(context.Context) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }
	if try(ctx) == nil {
		return file, nil
	}
	_, _ = fmt.Fprintln(out, "Waiting for another fission-local command to finish")
	if err := subprocess.Await(ctx, lockFile, 30*time.Minute, try); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Exists reports whether a cluster, or what is left of one, is on this machine.
func Exists() bool {
	_, stateErr := os.Stat(stateDir)
	_, runErr := os.Stat(runDir)
	return stateErr == nil || runErr == nil
}

// Check returns nil if the node started completely and all of it still runs.
func Check(ctx context.Context) error {
	if _, err := os.Stat(startedFile); err != nil || !networkExists() {
		return errors.New("the cluster is not running")
	}
	for _, name := range daemonNames() {
		if _, err := Daemon(name).Identity(); err != nil {
			return err
		}
	}
	return subprocess.Await(ctx, "the API server", 30*time.Second, apiReady)
}

// Daemon is the process of this name that Stop ends with the rest.
func Daemon(name string) subprocess.Daemon {
	return subprocess.Daemon{Name: name, Dir: daemonDir}
}

// Enter returns the command line that runs args inside the cluster's network.
func Enter(args ...string) ([]string, error) {
	if !networkExists() {
		return nil, errors.New("the cluster is not running: start it with `make up`")
	}
	return inNetwork(args), nil
}

// Unlike `ip netns exec`, nsenter leaves /sys, and so the cgroups, in view.
func inNetwork(args []string) []string {
	return append([]string{"nsenter", "--net=" + netnsFile, "--"}, args...)
}

// Command runs args inside the cluster's network, with the node's programs and none of the caller's environment.
func Command(ctx context.Context, args ...string) *exec.Cmd {
	args = inNetwork(args)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	// All of the cluster shares a few cores, so its programs trade memory for less time in the collector.
	cmd.Env = []string{"PATH=" + binDir + ":" + systemPath, "HOME=" + stateDir, "KUBECONFIG=" + adminConfig, "GOGC=300"}
	return cmd
}

func kubectl(ctx context.Context, args ...string) (string, error) {
	return subprocess.Output(Command(ctx, append([]string{"kubectl"}, args...)...))
}

func apiReady(ctx context.Context) error {
	_, err := kubectl(ctx, "get", "--raw=/readyz")
	return err
}

func config(file string) string { return filepath.Join(configDir, file) }

func pki(file string) string { return filepath.Join(pkiDir, file) }
