// Package tree holds the rules for a folder of code: what may be in it, and how much. [Writer] applies them to what is
// unpacked, and [Walk] to what is packed, so that a build that is stored can also be loaded.
package tree

import (
	"context"
	"io/fs"
	"path"
	"strings"

	"github.com/fission-mt/fission-mt/internal/agent/failure"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// The limits of a tree, beside that on its bytes.
const (
	// MaxEntries counts files, folders and links.
	MaxEntries = 250_000
	// MaxPathBytes also bounds a link's target. It leaves room for the volume's own path in Linux's 4096.
	MaxPathBytes = 3072

	maxDepth        = 128
	maxSegmentBytes = 255
	// maxNameBytes bounds the names and targets that an index holds.
	maxNameBytes = 32 << 20
	// maxLinkHops is where Linux gives up.
	maxLinkHops = 40
)

// Entry is a file, a folder or a symbolic link.
type Entry struct {
	// Name is a relative path with forward slashes.
	Name string
	// Mode gives the type. Of a file's permissions, only whether it is executable matters.
	Mode fs.FileMode
	// Size is a file's.
	Size int64
	// Target is a link's.
	Target string
}

// PackedMode is the entry's mode in an archive. Anyone can read it, also where the image is mounted and not unpacked.
func (e Entry) PackedMode() fs.FileMode {
	if e.Mode.IsRegular() && e.Mode&0o111 == 0 {
		return 0o644
	}
	return e.Mode.Type() | 0o755
}

// index is the shape of a tree, in memory. It decides everything before the disk is touched.
type index struct {
	top *node
	// code is that of the refusals.
	code     agentapi.Code
	maxBytes int64
	// layer is the number of the image's layer that is being added. A zip has only one.
	layer int

	// These count all that was ever added, even if it was replaced since, and so bound the work too.
	bytes     int64
	entries   int
	nameBytes int
}

type node struct {
	parent *node
	// children is nil unless the node is a folder, and target is empty unless it is a link.
	children map[string]*node
	target   string
	// layer is the last that added the node, or anything below it.
	layer int
}

func (n *node) isFolder() bool { return n.children != nil }

func newIndex(code agentapi.Code, maxBytes int64) *index {
	return &index{top: &node{children: map[string]*node{}}, code: code, maxBytes: maxBytes}
}

func (x *index) refuse(format string, values ...any) error {
	return failure.New(x.code, format, values...)
}

// clean returns the shortest form of a name, or refuses it. The top of the tree is ".".
func (x *index) clean(given string) (string, error) {
	name := path.Clean(given)
	switch {
	case path.IsAbs(name):
		return "", x.refuse("%.200q is an absolute path; pack the files from inside their folder", given)
	case name == ".." || strings.HasPrefix(name, "../"):
		return "", x.refuse("%.200q leads out of the package; pack the files from inside their folder", given)
	case strings.Contains(name, "\x00"):
		return "", x.refuse("the name %.200q holds a NUL", given)
	case strings.Count(name, "/") >= maxDepth:
		return "", x.refuse("the path that starts with %.80q is deeper than the limit of %d levels", given, maxDepth)
	}
	for segment := range strings.SplitSeq(name, "/") {
		if len(segment) > maxSegmentBytes || len(name) > MaxPathBytes {
			return "", x.refuse("the path that starts with %.80q is too long; the limits are %d bytes, and %d for each part",
				given, MaxPathBytes, maxSegmentBytes)
		}
	}
	return name, nil
}

// change is what the disk needs before an entry is written.
type change struct {
	// replace says that something else has the entry's name.
	replace bool
	// folders are missing, the outermost first. They include the entry, if it is one.
	folders []string
}

// add takes an entry whose name is clean, and not ".". Of two files or links with one name, the later holds.
func (x *index) add(entry Entry) (change, error) {
	if err := x.admit(entry); err != nil {
		return change{}, err
	}
	var needed change
	parent := x.top
	end := -1
	for segment := range strings.SplitSeq(entry.Name, "/") {
		end += 1 + len(segment)
		name := entry.Name[:end]
		last := name == entry.Name
		folder := !last || entry.Mode.IsDir()
		child := parent.children[segment]
		switch {
		case child == nil:
		case child.isFolder() && folder:
			child.layer = x.layer
			parent = child
			continue
		case !last && child.target != "":
			return change{}, x.refuse("%q would be written through the symbolic link %q", entry.Name, name)
		case !last, child.isFolder() != folder && child.layer == x.layer:
			return change{}, x.refuse("%q is both a folder and a file or link", name)
		default:
			needed.replace = true
		}

		child = &node{parent: parent, layer: x.layer}
		if folder {
			child.children = map[string]*node{}
			needed.folders = append(needed.folders, name)
		} else {
			child.target = entry.Target
		}
		if err := x.count(len(segment) + len(child.target)); err != nil {
			return change{}, err
		}
		// The copy lets go of the rest of the path.
		parent.children[strings.Clone(segment)] = child
		parent = child
	}
	return needed, nil
}

// admit checks an entry's type, and counts its bytes.
func (x *index) admit(entry Entry) error {
	switch entry.Mode.Type() {
	case fs.ModeDir:
		return nil
	case fs.ModeSymlink:
		if entry.Target == "" || len(entry.Target) > MaxPathBytes || strings.Contains(entry.Target, "\x00") {
			return x.refuse("the target of the symbolic link %q is empty, too long or no path", entry.Name)
		}
		return nil
	case 0:
		if entry.Size < 0 || x.maxBytes > 0 && entry.Size > x.maxBytes-x.bytes {
			return x.refuse("with %q, the files are larger than the limit of %s", entry.Name, failure.Size(x.maxBytes))
		}
		x.bytes += entry.Size
		return nil
	default:
		return x.refuse("%q is a device, a pipe or a socket; a package holds only files, folders and links", entry.Name)
	}
}

func (x *index) count(nameBytes int) error {
	x.entries++
	x.nameBytes += nameBytes
	switch {
	case x.entries > MaxEntries:
		return x.refuse("there are more files, folders and links than the limit of %d", MaxEntries)
	case x.nameBytes > maxNameBytes:
		return x.refuse("the names and the links' targets are longer in all than the limit of %s", failure.Size(maxNameBytes))
	}
	return nil
}

// find returns the node of a clean name, or nil. It follows no link.
func (x *index) find(name string) *node {
	found := x.top
	if name == "." {
		return found
	}
	for segment := range strings.SplitSeq(name, "/") {
		found = found.children[segment]
		if found == nil {
			break
		}
	}
	return found
}

// eachLink visits the links below a folder.
func eachLink(ctx context.Context, folder *node, folderName string, visit func(name string, link *node) error) error {
	for segment, child := range folder.children {
		err := ctx.Err()
		switch {
		case err != nil:
		case child.isFolder():
			err = eachLink(ctx, child, path.Join(folderName, segment), visit)
		case child.target != "":
			err = visit(path.Join(folderName, segment), child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
