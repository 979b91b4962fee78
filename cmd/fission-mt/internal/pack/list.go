// Package pack chooses the files of a function's folder that are to be uploaded, and zips them.
package pack

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

// File is a regular file or a symbolic link.
type File struct {
	// Name is its path in the folder, with forward slashes.
	Name string `json:"name"`
	Size int64  `json:"size"`
	// Link is the target, relative to the link's own folder.
	Link string `json:"link,omitempty"`
}

// Omission is a file that is left out, or a folder with all that it holds.
type Omission struct {
	// Name ends in a slash if it is a folder's.
	Name string `json:"name"`
	// Reason is the ignore file, the line and the pattern, or else names a rule of the client's own.
	Reason string `json:"reason"`
}

// Listing is what a folder gives to a deploy.
type Listing struct {
	// Folder is absolute, and has no symbolic link in it.
	Folder  string
	Files   []File
	LeftOut []Omission
}

// List takes the project's folder, and a path below it.
func List(ctx context.Context, projectRoot, below string) (Listing, error) {
	root, err := resolve(projectRoot)
	if err != nil {
		return Listing{}, err
	}
	folder, err := resolve(filepath.Join(root, filepath.FromSlash(below)))
	if info, statErr := os.Stat(folder); err != nil || statErr != nil || !info.IsDir() {
		return Listing{}, failure.New(failure.Invalid, "there is no folder %s; path names the folder that holds the code", below)
	}
	if inside, ok := within(root, folder); !ok {
		return Listing{}, failure.New(failure.Invalid, "the path %s leads out of the project, by a symbolic link", below)
	} else if slices.ContainsFunc(strings.Split(inside, "/"), isPrivate) {
		return Listing{}, failure.New(failure.Invalid, "nothing in %s is ever uploaded; move the code to another folder", inside)
	}
	ignored, err := rulesFor(ctx, folder, root)
	if err != nil {
		return Listing{}, err
	}
	l := Listing{Folder: folder}
	if err := l.walk(ctx, ".", ignored); err != nil {
		return Listing{}, err
	}
	if len(l.Files) == 0 {
		return Listing{}, l.emptyError(below)
	}
	return l, l.checkLinks()
}

// emptyError gives the rule of one file, but not of a hidden one or of the project file, which are no code.
func (l *Listing) emptyError(below string) error {
	i := slices.IndexFunc(l.LeftOut, func(o Omission) bool { return !strings.HasPrefix(o.Name, ".") && !isPrivate(o.Name) })
	if i < 0 {
		return failure.New(failure.Invalid, "the folder %s has no files to upload; path names the folder that holds the code", below)
	}
	example := l.LeftOut[i]
	return failure.New(failure.Invalid, "the folder %s has no files but ignored ones, such as %s (%s); a line that names one without wildcards, "+
		"such as !%[2]s, brings it back if you add it to %[4]s", below, example.Name, example.Reason, path.Join(below, ownIgnoreFile))
}

func resolve(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// within returns a path relative to the folder, with forward slashes, if it lies there.
func within(folder, name string) (string, bool) {
	relative, err := filepath.Rel(folder, name)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

func (l *Listing) pathOf(name string) string {
	return filepath.Join(l.Folder, filepath.FromSlash(name))
}

// walk follows no link, and leaves out sockets, pipes and devices. It takes the rules of the folder itself.
func (l *Listing) walk(ctx context.Context, folder string, ignored rules) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, err := os.ReadDir(l.pathOf(folder))
	if err != nil {
		return failure.New(failure.Invalid, "%w", err)
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		judged := ignored.judge(l.pathOf(name), entry.IsDir())
		switch kind := entry.Type(); {
		case entry.IsDir() && (judged.reason == "" || judged.holdsNamed):
			err = l.descend(ctx, name, ignored, judged)
		case entry.IsDir():
			l.LeftOut = append(l.LeftOut, Omission{name + "/", judged.reason})
		case judged.reason != "":
			l.LeftOut = append(l.LeftOut, Omission{name, judged.reason})
		case kind == fs.ModeSymlink:
			err = l.addLink(name)
		case kind.IsRegular():
			err = l.addFile(name, entry)
		case kind == fs.ModeIrregular:
			err = failure.New(failure.Invalid, "%s is a junction or another special file; copy what it holds, or name it in %s", name, ownIgnoreFile)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Listing) descend(ctx context.Context, folder string, above rules, judged verdict) error {
	ignored, err := above.enter(l.pathOf(folder))
	if err != nil {
		return err
	}
	ignored.inherited = judged.reason
	if judged.named {
		ignored = ignored.withContentsOf(l.pathOf(folder))
	}
	return l.walk(ctx, folder, ignored)
}

func (l *Listing) addFile(name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err == nil {
		l.Files = append(l.Files, File{Name: name, Size: info.Size()})
	}
	return err
}

// addLink stores where the link leads in the end, and never what is there.
func (l *Listing) addLink(name string) error {
	target, err := filepath.EvalSymlinks(l.pathOf(name))
	if err != nil {
		return failure.New(failure.Invalid, "the link %s leads nowhere; delete it, or name it in %s", name, ownIgnoreFile)
	}
	if _, ok := within(l.Folder, target); !ok {
		return failure.New(failure.Invalid, "the link %s leads out of the function's folder; copy its target, or name it in %s", name, ownIgnoreFile)
	}
	relative, err := filepath.Rel(filepath.Dir(l.pathOf(name)), target)
	l.Files = append(l.Files, File{Name: name, Link: filepath.ToSlash(relative)})
	return err
}

// checkLinks refuses one that would lead nowhere in the pod.
func (l *Listing) checkLinks() error {
	uploaded := map[string]bool{".": true}
	for _, file := range l.Files {
		for name := file.Name; !uploaded[name]; name = path.Dir(name) {
			uploaded[name] = true
		}
	}
	for _, file := range l.Files {
		if target := path.Join(path.Dir(file.Name), file.Link); file.Link != "" && !uploaded[target] {
			return failure.New(failure.Invalid, "the link %s leads to %s, which is not uploaded; name the link in %s", file.Name, target, ownIgnoreFile)
		}
	}
	return nil
}

// Size is that of the files, unpacked.
func (l *Listing) Size() (total int64) {
	for _, file := range l.Files {
		total += file.Size
	}
	return total
}
