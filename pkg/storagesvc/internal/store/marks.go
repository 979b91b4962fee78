package store

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// marksDir mirrors the archives' tree. Where that has an archive, this has a directory of the archive's marks.
	marksDir = "_marks_"
	// wholeStore takes the place of an archive's name for the marks of the store itself.
	wholeStore = "_store_"

	ownerKind    = "owner."
	uploadedKind = "uploaded."
	usedKind     = "used."
	asideKind    = "aside."
	upgradedKind = "upgraded."
)

// Mark is a fact about an archive, kept as the name of an empty file or object. So one listing reads all marks,
// replicas and installs never overwrite each other's, and the archive stays where stock Fission expects it.
type Mark string

// OwnedBy says that the archive belongs to this namespace, and not to a later one of the same name.
func OwnedBy(namespace string, uid types.UID) Mark {
	return Mark(ownerKind + namespace + "." + string(uid))
}

// UploadedTo says that the install took the upload of an unscoped archive, and so may give it to its first user.
func UploadedTo(install types.UID) Mark { return Mark(uploadedKind + install) }

// UsedBy says that the install stored the archive, or had a Package for which it opened.
func UsedBy(install types.UID) Mark { return Mark(usedKind + install) }

// SetAsideBy says since when the install has had no use for the archive.
func SetAsideBy(install types.UID, at time.Time) Mark {
	return Mark(asideKind + string(install) + "." + strconv.FormatInt(at.UnixMilli(), 10))
}

// UpgradedBy is a mark of the whole store. It says that the install has recorded the owners of the archives that
// were stored without marks.
func UpgradedBy(install types.UID) Mark { return Mark(upgradedKind + install) }

// Has reports whether the archive carries the mark.
func (a Archive) Has(mark Mark) bool { return slices.Contains(a.Marks, mark) }

// HasOwner reports whether any namespace is recorded as the archive's owner.
func (a Archive) HasOwner() bool { return len(a.marksWith(ownerKind)) > 0 }

// HasOwnerNamed reports whether an owner has, or had, that name.
func (a Archive) HasOwnerNamed(namespace string) bool {
	return len(a.marksWith(ownerKind+namespace+".")) > 0
}

// owner returns the UID of the namespace that a scoped archive belongs to, if that is recorded.
func (a Archive) owner() types.UID {
	prefix := ownerKind + a.Namespace() + "."
	if marks := a.marksWith(prefix); len(marks) > 0 {
		return types.UID(strings.TrimPrefix(string(marks[0]), prefix))
	}
	return ""
}

// UsedByOthers reports whether any install but this one uses the archive.
func (a Archive) UsedByOthers(install types.UID) bool {
	return slices.ContainsFunc(a.marksWith(usedKind), func(mark Mark) bool { return mark != UsedBy(install) })
}

// SetAside returns when the install set the archive aside, and the marks that say so. There are none if it has not.
func (a Archive) SetAside(install types.UID) (since time.Time, marks []Mark) {
	prefix := asideKind + string(install) + "."
	for _, mark := range a.marksWith(prefix) {
		millis, err := strconv.ParseInt(strings.TrimPrefix(string(mark), prefix), 10, 64)
		if err != nil {
			continue
		}
		marks = append(marks, mark)
		if at := time.UnixMilli(millis); at.After(since) {
			since = at
		}
	}
	return since, marks
}

func (a Archive) marksWith(prefix string) (marks []Mark) {
	for _, mark := range a.Marks {
		if strings.HasPrefix(string(mark), prefix) {
			marks = append(marks, mark)
		}
	}
	return marks
}

// marksByDir collects a listing of marks, by the directory that holds them.
type marksByDir map[string][]Mark

func (m marksByDir) add(file string) {
	dir, mark := path.Split(file)
	m[dir] = append(m[dir], Mark(mark))
}
