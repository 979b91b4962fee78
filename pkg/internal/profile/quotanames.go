package profile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The lines of a quota that each function takes from.
const (
	functions    corev1.ResourceName = "count/functions.fission.io"
	packages     corev1.ResourceName = "count/packages.fission.io"
	httpTriggers corev1.ResourceName = "count/httptriggers.fission.io"
)

// The chart's profiles.yaml knows these names too.
var (
	fissionKinds = []string{
		"functions", "packages", "httptriggers", "timetriggers", "environments",
		"kuberneteswatchtriggers", "messagequeuetriggers", "canaryconfigs",
	}
	coreKinds = []string{
		"pods", "services", "services.nodeports", "services.loadbalancers", "secrets", "configmaps",
		"persistentvolumeclaims", "replicationcontrollers", "resourcequotas",
	}
	amounts   = regexp.MustCompile(`^((requests\.|limits\.)?(cpu|memory|ephemeral-storage)|requests\.storage)$`)
	hugePages = regexp.MustCompile(`^(requests\.)?hugepages-[0-9]+[KMG]i$`)
)

// ShortName is a quota's resource as tenants see it, such as functions or limits.cpu.
func ShortName(resource corev1.ResourceName) string {
	return strings.TrimSuffix(strings.TrimPrefix(string(resource), "count/"), ".fission.io")
}

// lineNamed returns the line of a ResourceQuota for its own name or its [ShortName], in upper or lower case. The short
// name of another API group's kind is known only if base has that line.
//
// The API server refuses a whole quota over some typos, and takes others for a resource that nothing uses.
func lineNamed(name string, base corev1.ResourceList) (corev1.ResourceName, error) {
	lower := corev1.ResourceName(strings.ToLower(name))
	for line := range base {
		if _, exact := base[lower]; !exact && ShortName(line) == string(lower) {
			return line, nil
		}
	}
	short, isCount := ShortName(lower), strings.HasPrefix(string(lower), "count/")
	switch {
	case slices.Contains(fissionKinds, short):
		return corev1.ResourceName("count/" + short + ".fission.io"), nil
	case slices.Contains(coreKinds, string(lower)), amounts.MatchString(string(lower)):
		return lower, nil
	case hugePages.MatchString(name):
		return corev1.ResourceName(name), nil
	case !strings.Contains(name, "/"), len(validation.IsQualifiedName(string(lower))) > 0, isCount && strings.HasSuffix(string(lower), ".fission.io"):
		return "", fmt.Errorf("%q is no resource of a quota, as are functions, packages, httptriggers, timetriggers, pods and limits.cpu", name)
	case isCount:
		return lower, nil
	default:
		// An extended resource, in whose name the case matters.
		return corev1.ResourceName(name), nil
	}
}

// isCounted reports whether the line's limit must be a whole number.
func isCounted(line corev1.ResourceName) bool {
	return strings.Contains(string(line), "/") || slices.Contains(coreKinds, string(line))
}
