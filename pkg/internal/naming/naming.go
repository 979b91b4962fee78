// Package naming turns the names that users choose into names and label values that Kubernetes accepts.
package naming

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// LabelValue returns an object's name as a label's value: itself, unless it is too long.
func LabelValue(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	return DNSLabel(name, digest.Short(name))
}

// ContainerName returns an object's name as a container's: itself, unless a container cannot have it.
func ContainerName(name string) string {
	if name != wellknown.AgentContainer && len(validation.IsDNS1123Label(name)) == 0 {
		return name
	}
	return DNSLabel(name, digest.Short(name))
}

// DNSLabel joins the words into a DNS label, by replacing dots and by cutting all but the last word to fit.
// The last word must make it unique.
func DNSLabel(words ...string) string {
	last := len(words) - 1
	head := strings.ReplaceAll(strings.Join(words[:last], "-"), ".", "-")
	head = head[:min(len(head), validation.DNS1123LabelMaxLength-len(words[last])-1)]
	return strings.TrimRight(head, "-") + "-" + words[last]
}
