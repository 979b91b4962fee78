package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/pkg/role"
	"github.com/fission-mt/fission-mt/pkg/tenancy"
)

// inputs is what a role's configuration is made from.
type inputs struct {
	flags    flags
	vars     environment
	settings settings
	log      logr.Logger
	// memoryLimit is the container's memory limit in bytes, or 0 if it has none.
	memoryLimit int64
}

// common returns the settings that all roles take.
func (in inputs) common() (role.Config, error) {
	s := in.settings
	common := role.Config{
		Log: in.log,
		Tenancy: tenancy.Config{
			InstallNamespace: s.PodNamespace, StaticNamespaces: s.staticNamespaces(), RemovalStrategy: s.RemovalStrategy, WatchScope: s.WatchScope,
		},
		MasterKey:       []byte(s.MasterKey),
		OldMasterKey:    []byte(s.OldMasterKey),
		MasterKeySecret: s.MasterKeySecret,
		MetricsAddr:     string(s.MetricsAddr),
		PodName:         s.PodName,
		PodIP:           s.PodIP,
		MemoryLimit:     in.memoryLimit,
	}
	err := common.Validate()
	if err == nil {
		common.Kube, err = in.kube()
	}
	return common, err
}

// kube returns the configuration of the API clients, from KUBECONFIG or else from the pod's own credentials.
func (in inputs) kube() (*rest.Config, error) {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: in.vars[clientcmd.RecommendedConfigPathEnvVar]}
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the cluster by KUBECONFIG or the pod's ServiceAccount: %w", err)
	}
	config.QPS, config.Burst = in.settings.QPS, in.settings.Burst
	config.UserAgent = "fission-" + in.flags.role.Name
	return config, nil
}

func (in inputs) routerURL() string { return cmp.Or(in.settings.RouterInternalURL, in.flags.routerURL) }

// pods reads how to make runtime or builder pods. The patch file need not exist.
func (in inputs) pods(pullPolicyVariable, patchFile string) (pods role.Pods, err error) {
	for _, variable := range []string{pullPolicyVariable, "FETCHER_IMAGE_PULL_POLICY"} {
		switch policy := corev1.PullPolicy(in.vars[variable]); policy {
		case "", corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever:
		default:
			return pods, fmt.Errorf("%s is %q, which is none of Always, IfNotPresent and Never", variable, policy)
		}
	}
	pods.PullPolicy = cmp.Or(corev1.PullPolicy(in.vars[pullPolicyVariable]), corev1.PullIfNotPresent)

	pods.Agent, err = in.agent()
	if err != nil {
		return pods, err
	}

	disable := cmp.Or(in.vars["DISABLE_OWNER_REFERENCES"], "false")
	pods.DisableOwnerReferences, err = strconv.ParseBool(disable)
	if err != nil {
		return pods, fmt.Errorf("DISABLE_OWNER_REFERENCES is %q: %w", disable, err)
	}

	size := cmp.Or(in.vars["FETCHER_VOLUME_SIZE"], "4Gi")
	volumeSize, err := resource.ParseQuantity(size)
	if err != nil || volumeSize.Sign() <= 0 {
		return pods, fmt.Errorf("FETCHER_VOLUME_SIZE is %q, which is no positive quantity", size)
	}
	pods.VolumeSize = &volumeSize

	patch, err := os.ReadFile(patchFile)
	if errors.Is(err, fs.ErrNotExist) {
		return pods, nil
	}
	if err == nil {
		err = yaml.UnmarshalStrict(patch, &pods.Patch)
	}
	if err != nil {
		return pods, fmt.Errorf("reading the pod spec in %s: %w", patchFile, err)
	}
	return pods, nil
}

// agent reads the settings of the sidecar, whose variables are named after stock Fission's.
func (in inputs) agent() (role.Agent, error) {
	agent := role.Agent{
		Image:              in.vars["FETCHER_IMAGE"],
		PullPolicy:         cmp.Or(corev1.PullPolicy(in.vars["FETCHER_IMAGE_PULL_POLICY"]), corev1.PullIfNotPresent),
		Resources:          corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}},
		InsecureRegistries: strings.Fields(strings.ReplaceAll(in.vars["FETCHER_ALLOW_INSECURE_REGISTRIES"], ",", " ")),
	}
	if agent.Image == "" {
		return agent, errors.New("FETCHER_IMAGE is empty, and must name the image of this release's agent")
	}
	for _, setting := range []struct {
		variable string
		list     corev1.ResourceList
		name     corev1.ResourceName
	}{
		{"FETCHER_MINCPU", agent.Resources.Requests, corev1.ResourceCPU},
		{"FETCHER_MINMEM", agent.Resources.Requests, corev1.ResourceMemory},
		{"FETCHER_MAXCPU", agent.Resources.Limits, corev1.ResourceCPU},
		{"FETCHER_MAXMEM", agent.Resources.Limits, corev1.ResourceMemory},
	} {
		text := in.vars[setting.variable]
		if text == "" {
			continue
		}
		quantity, err := resource.ParseQuantity(text)
		if err != nil {
			return agent, fmt.Errorf("%s is %q, which is no quantity", setting.variable, text)
		}
		setting.list[setting.name] = quantity
	}
	return agent, nil
}
