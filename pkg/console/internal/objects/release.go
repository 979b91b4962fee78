package objects

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/internal/digest"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
	"github.com/fission-mt/fission-mt/pkg/internal/naming"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

// A Package that is a release has these.
const (
	// ReleaseOfLabel names its function.
	ReleaseOfLabel = "fission-console/release-of"
	// StateLabel holds its [State], so that lists can select by it. It follows a commit by a moment.
	StateLabel = "fission-console/state"
	// ReleaseAnnotation holds the [Release], in JSON.
	ReleaseAnnotation = "fission-console/release"
)

// State is how far a release has come.
type State string

// A release is pending until it has been built and loaded. Then it is current or kept, or else it has failed.
const (
	Pending State = "pending"
	Failed  State = "failed"
	Current State = "current"
	Kept    State = "kept"
)

// Code identifies a release's source.
type Code struct {
	// Digest is a SHA-256 in hexadecimal. A zip's goes by its files, and so not by the tool that packed them.
	Digest string `json:"digest"`
	// ArchiveName is set for a zip.
	ArchiveName string `json:"archiveName,omitempty"`
}

// Spec is what a release runs.
type Spec struct {
	Code
	// Environment is not sized. Memory is empty for the Environment's own.
	Environment string            `json:"environment"`
	Memory      string            `json:"memory,omitempty"`
	Entrypoint  string            `json:"entrypoint,omitempty"`
	Timeout     int               `json:"timeout,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	Secrets     []string          `json:"secrets,omitempty"`
}

// ContentDigest is the same for two specs exactly if they run alike. The name of a zip makes no difference.
func (s Spec) ContentDigest() string {
	s.ArchiveName = ""
	return digest.Full(s)
}

// Release is one deploy of a function.
type Release struct {
	Function  string    `json:"function"`
	Number    int       `json:"number"`
	CreatedAt time.Time `json:"createdAt"`
	Author    string    `json:"author,omitempty"`
	// Actor is the author as the audit trail names people.
	Actor string `json:"actor,omitempty"`
	// Spec is final once the release has started. Until then it is a forecast, as earlier deploys may yet change what
	// this one leaves as it is.
	Spec `json:"spec"`
	// Builder is the Environment that builds its Package, if one does.
	Builder string `json:"builder,omitempty"`

	// Previous is the release that was current when this one started. Staged says that it was not to replace that at once.
	Previous int  `json:"previous,omitempty"`
	Staged   bool `json:"staged,omitempty"`

	// Request and StartedAt are set while it is pending: the latter once the function's earlier deploys have ended.
	Request   *Request  `json:"request,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	Failure   *Failure  `json:"failure,omitempty"`
	// Repeated says that its deploy was sent again while it was pending, so that more than one sender may ask how it ended.
	Repeated bool `json:"repeated,omitempty"`

	// Package may hold only metadata.
	Package metav1.Object `json:"-"`
	State   State         `json:"-"`
}

// Failure is why a release was refused, as its deploy's reply says it.
type Failure struct {
	Status  int       `json:"status"`
	Message string    `json:"message"`
	At      time.Time `json:"at"`
}

// Proved reports whether the release has been built and loaded.
func (r Release) Proved() bool { return r.State == Current || r.State == Kept }

// Marks returns the labels and the annotations that make a Package this release.
func (r Release) Marks() (labels, annotations map[string]string) {
	labels = maputil.Merge(wellknown.ConsoleLabels(), map[string]string{ReleaseOfLabel: naming.LabelValue(r.Function), StateLabel: string(r.State)})
	return labels, map[string]string{ReleaseAnnotation: encode(r)}
}

// NewPackage builds the release's Package around its source.
func (r Release) NewPackage(namespace, name string, source fv1.Archive) *fv1.Package {
	pkg := &fv1.Package{ObjectMeta: newMeta(namespace, name)}
	pkg.Labels, pkg.Annotations = r.Marks()
	pkg.Spec.Environment = fv1.EnvironmentReference{Namespace: namespace, Name: cmp.Or(r.Builder, r.Environment)}
	if r.Builder != "" {
		pkg.Spec.Source = source
	} else {
		pkg.Spec.Deployment = source
	}
	return pkg
}

// ReleaseOf reads a Package's record, with the state that its label has. A record that lacks what that state needs is none.
func ReleaseOf(pkg metav1.Object) (release Release, isRelease bool) {
	if json.Unmarshal([]byte(pkg.GetAnnotations()[ReleaseAnnotation]), &release) != nil {
		return Release{}, false
	}
	release.Package = pkg
	release.State = State(pkg.GetLabels()[StateLabel])
	return release, (release.State != Pending || release.Request != nil) && (release.State != Failed || release.Failure != nil)
}

// History is a function's releases, the oldest first.
type History []Release

// HistoryOf completes a function's recorded releases with what its Function says: which one is current, and which have
// been committed. The Function is nil if it does not exist, as during its first deploy.
//
// running is the Function's Package, if it exists. It may have no record: if an earlier version of the console stored it,
// or an operator. It then counts as the release after the last that was committed, provided that it is given whole.
func HistoryOf(fn *fv1.Function, recorded History, running metav1.Object, languages Languages) History {
	history := slices.Clone(recorded)
	committed := LastRelease(fn)
	for i := range history {
		switch release := &history[i]; {
		case running != nil && release.Package.GetName() == running.GetName():
			release.State, running = Current, nil
		case release.State == Current, release.State == Pending && release.Number <= LastRelease(fn):
			release.State = Kept
		}
		if history[i].Proved() {
			committed = max(committed, history[i].Number)
		}
	}
	if unrecorded, whole := running.(*fv1.Package); whole {
		release := Release{
			Function: fn.Name, Number: history.freeNumber(committed + 1), CreatedAt: unrecorded.CreationTimestamp.UTC(),
			Spec: specOf(fn, languages), Package: unrecorded, State: Current,
		}
		release.Digest = archiveDigest(SourceOf(unrecorded))
		history = append(history, release)
	}
	slices.SortStableFunc(history, func(a, b Release) int { return cmp.Compare(a.Number, b.Number) })
	return history
}

// freeNumber returns the first, from that one on, that no release has.
func (h History) freeNumber(number int) int {
	for slices.ContainsFunc(h, func(r Release) bool { return r.Number == number }) {
		number++
	}
	return number
}

// SourceOf returns the archive that holds what the Package was made from.
func SourceOf(pkg *fv1.Package) fv1.Archive {
	if pkg.Spec.Source.IsEmpty() {
		return pkg.Spec.Deployment
	}
	return pkg.Spec.Source
}

func archiveDigest(archive fv1.Archive) string {
	if len(archive.Literal) > 0 {
		return FileDigest(archive.Literal)
	}
	return cmp.Or(archive.Checksum.Sum, digest.Full(archive))
}

// FileDigest is the [Code.Digest] of one file of code.
func FileDigest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// NextNumber is higher than that of any release that the function has, or has ever committed.
func (h History) NextNumber(fn *fv1.Function) int {
	if len(h) == 0 {
		return LastRelease(fn) + 1
	}
	return max(h[len(h)-1].Number, LastRelease(fn)) + 1
}

// In returns the releases that have one of the states.
func (h History) In(states ...State) History {
	return slices.DeleteFunc(slices.Clone(h), func(r Release) bool { return !slices.Contains(states, r.State) })
}

// Last returns the newest release that matches.
func (h History) Last(matches func(Release) bool) (Release, bool) {
	for _, release := range slices.Backward(h) {
		if matches(release) {
			return release, true
		}
	}
	return Release{}, false
}

// Numbered returns the release with that number.
func (h History) Numbered(number int) (Release, bool) {
	return h.Last(func(r Release) bool { return r.Number == number })
}

// Running returns the current release, with what the Function really runs, which an operator may have edited. If its
// Package is missing, it has no number, digest or Package.
func (h History) Running(fn *fv1.Function, languages Languages) Release {
	release, _ := h.Last(func(r Release) bool { return r.State == Current })
	code := release.Digest
	release.Spec = specOf(fn, languages)
	release.Digest = code
	return release
}
