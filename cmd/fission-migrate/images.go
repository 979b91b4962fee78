package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/fission-mt/fission-mt/internal/annotation"
)

const (
	profilesConfigMap = "fission-profiles"
	// probeName is that of the network probe's PodTemplate, which came with the agent, and of the ConfigMap with its result.
	probeName = "fission-network-probe"
)

// hasAgent is false for stock Fission, and for the releases of ours that ran its fetcher.
func (in *install) hasAgent() bool { return len(in.probeTemplates) > 0 }

func (in *install) configValue(configMap, key string) string {
	if i := slices.IndexFunc(in.configMaps, func(c corev1.ConfigMap) bool { return c.Name == configMap }); i >= 0 {
		return in.configMaps[i].Data[key]
	}
	return ""
}

// agentWarnings are for an install that still runs the fetcher.
func (in *install) agentWarnings() (found []string) {
	if in.hasAgent() {
		return nil
	}
	found = append(found, fmt.Sprintf("Fission MT's agent takes the place of the fetcher, which is now %q. If you set fetcher.repository, "+
		"fetcher.image or fetcher.imageTag, remove them or name this release's agent: no pod starts with upstream's fetcher.", in.setting("FETCHER_IMAGE")))
	if in.reusesTag() {
		found = append(found, "This release has the same tag as the installed one, "+in.release+", and nodes keep the images that they have pulled. "+
			"Build it with another version.")
	}
	return found
}

// reusesTag reports whether this release's tag may stand for the images of an earlier one.
func (in *install) reusesTag() bool {
	return in.migrated() && !in.hasAgent() && strings.HasSuffix(in.setting("FETCHER_IMAGE"), ":"+in.release)
}

// isOfThisRelease goes by the image's name, <registry>/fission-mt/<name>:<version>, and so knows no image that is built on ours.
func (in *install) isOfThisRelease(image string) bool {
	named, _, _ := strings.Cut(image, "@")
	_, rest, _ := strings.Cut("/"+named, "/fission-mt/")
	return strings.HasSuffix(rest, ":"+in.release) && !in.reusesTag()
}

// isolated returns the labelled tenants whose profile is isolated, as each is unless it says otherwise.
func (in *install) isolated() map[string]bool {
	var profiles map[string]struct{ Network string }
	// A tenant whose profile cannot be read counts as isolated, as it does for the roles.
	_ = yaml.Unmarshal([]byte(in.configValue(profilesConfigMap, "profiles.yaml")), &profiles)
	found := map[string]bool{}
	for name, namespace := range in.labelled() {
		profile := cmp.Or(namespace.Annotations[annotation.Profile], "default")
		found[name] = profiles[profile].Network != "open"
	}
	return found
}

// foreignImages are the objects whose pods depend on NetworkPolicies to keep other tenants out.
func (in *install) foreignImages() (found []string) {
	isolated := in.isolated()
	for _, env := range in.environments {
		// The console moves its own Environments to the chart's images.
		if !isolated[env.Namespace] || env.Labels["managed-by"] == "fission-console" {
			continue
		}
		if image := env.Spec.Runtime.Image; !in.isOfThisRelease(image) {
			found = append(found, fmt.Sprintf("%s has the runtime %q.", nameOf("Environment", env.ObjectMeta), image))
		}
		if image := env.Spec.Builder.Image; image != "" && !in.isOfThisRelease(image) {
			found = append(found, fmt.Sprintf("%s has the builder %q, which starts only if it refuses unsigned calls.", nameOf("Environment", env.ObjectMeta), image))
		}
	}
	for _, fn := range in.functions {
		if isolated[fn.Namespace] && fn.Spec.InvokeStrategy.ExecutionStrategy.ExecutorType == fv1.ExecutorTypeContainer {
			found = append(found, nameOf("Function", fn.ObjectMeta)+" is a container function, for which only the first two ways work.")
		}
	}
	return found
}

// reportForeignImages is silent once the executor has found that NetworkPolicies are enforced.
func (in *install) reportForeignImages(out report) {
	when := "If your CNI does not enforce NetworkPolicies"
	switch in.configValue(probeName, "networkPolicies") {
	case "Enforced":
		return
	case "NotEnforced":
		when = "Since your CNI does not enforce NetworkPolicies"
	}
	out.section(when+", these will get no pods, unless their images are built on this release's. Install a CNI that enforces them, "+
		"or set network: open in the tenant's profile, or move to this release's images", in.foreignImages())
}
