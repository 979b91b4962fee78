package node

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"text/template"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

//go:embed config
var templates embed.FS

func writeFiles(cfg Config) error {
	for _, dir := range []string{runDir, binDir, configDir, daemonDir} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	// Links are resolved, so that the cluster outlives the checkout that started it.
	debian, err := filepath.EvalSymlinks(cfg.DebianPrefix)
	if err != nil {
		return err
	}
	for dir, programs := range map[string][]string{
		cfg.Programs:        {"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubeadm", "kubectl", "kubelet", "kube-proxy", "coredns", "crun", policyEngine},
		debian + "/usr/bin": {"containerd", "containerd-shim-runc-v2", "ctr"},
	} {
		for _, program := range programs {
			path, err := filepath.EvalSymlinks(filepath.Join(dir, program))
			if err != nil {
				return fmt.Errorf("%s is not installed: %w", program, err)
			}
			if err := os.Symlink(path, filepath.Join(binDir, program)); err != nil {
				return err
			}
		}
	}
	return renderConfig(configDir, debian+"/usr/lib/cni", cfg.SandboxImage)
}

func renderConfig(dir, cniPlugins, sandboxImage string) error {
	values := map[string]any{
		"Name": nodeName, "State": stateDir, "Run": runDir, "Socket": socket,
		"NodeIP": IP, "APIPort": APIPort, "ServiceRange": serviceRange, "PodRange": podRange,
		"CNIPlugins": cniPlugins, "SandboxImage": sandboxImage,
	}
	files, err := template.ParseFS(templates, "config/*")
	if err != nil {
		return err
	}
	for _, file := range files.Templates() {
		var text bytes.Buffer
		if err := file.Option("missingkey=error").Execute(&text, values); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, file.Name()), text.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func writeCredentials(ctx context.Context) error {
	for _, phase := range [][]string{{"certs", "all"}, {"kubeconfig", "all", "--kubeconfig-dir=" + pkiDir}} {
		args := append([]string{"kubeadm", "init", "phase"}, phase...)
		if err := subprocess.Run(Command(ctx, append(args, "--config="+config("kubeadm.yaml"))...)); err != nil {
			return err
		}
	}
	admin, err := os.ReadFile(adminConfig)
	if err != nil {
		return err
	}
	return os.WriteFile(Kubeconfig, admin, 0o600)
}
