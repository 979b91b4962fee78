package objects

import (
	"strconv"
	"strings"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/internal/annotation"
	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/fnspec"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// NoStandIns selects the Functions that users know of.
const NoStandIns = "!" + annotation.StandInLabel

// IsStandIn tells a Function that runs one release of another from one that a user has made.
func IsStandIn(fn metav1.Object) bool { return fn.GetLabels()[annotation.StandInLabel] != "" }

// NewStandIn builds a Function that runs the release just as the function would, which is nil if it does not exist
// yet. It has no trigger, so it gets only the calls that a split sends it. It goes with the release's Package.
func NewStandIn(fn *fv1.Function, release Release, languages Languages) *fv1.Function {
	pkg := release.Package
	// A split may name a stand-in that has been deleted. A new one of that name would get calls before it was proved.
	unique := digest.Short(pkg.GetUID(), SplitOf(fn).StandIn)
	standIn := NewFunction(pkg.GetNamespace(), naming.DNSLabel(release.Function, "r"+strconv.Itoa(release.Number)+"-"+unique))
	standIn.Labels[annotation.StandInLabel] = naming.LabelValue(release.Function)
	standIn.OwnerReferences = release.AsOwner()
	if fn != nil {
		standIn.Spec = *fn.Spec.DeepCopy()
		Annotate(standIn, fnspec.EnvFromAnnotation, fn.Annotations[fnspec.EnvFromAnnotation])
	}
	Run(standIn, release, languages)
	return standIn
}

// AsOwner returns the owners of the release's stand-in.
func (r Release) AsOwner() []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: fv1.SchemeGroupVersion.String(), Kind: "Package", Name: r.Package.GetName(), UID: r.Package.GetUID()}}
}

// Split is the share of a function's calls that a stand-in gets. The zero value is no split.
type Split struct {
	StandIn string
	Percent int
}

// SplitOf reads a Function's split. It is zero for nil.
func SplitOf(fn *fv1.Function) Split {
	if fn == nil {
		return Split{}
	}
	name, share, _ := strings.Cut(fn.Annotations[wellknown.SplitAnnotation], "=")
	percent, _ := strconv.Atoi(share)
	return Split{StandIn: name, Percent: percent}
}

// String is the value of the annotation.
func (s Split) String() string {
	if s.Percent == 0 {
		return ""
	}
	return s.StandIn + "=" + strconv.Itoa(s.Percent)
}
