package agent

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/fission-mt/fission-mt/internal/agent/objects"
)

// scratchPrefix begins the names of the folders in which calls do their work.
const scratchPrefix = ".fission-agent-"

// codeVolume is the folder that the agent shares with its neighbor. The tenant's code can put links there, so all access
// goes through a root.
type codeVolume struct {
	root *os.Root
	// publishing makes one step of looking for a name and taking it.
	publishing sync.Mutex
}

// openCodeVolume also removes what an agent that was killed has left unfinished.
func openCodeVolume(folder string) (*codeVolume, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	// What cannot be listed or removed only takes room.
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), scratchPrefix) {
			_ = root.RemoveAll(entry.Name())
		}
	}
	return &codeVolume{root: root}, nil
}

func checkFilename(name string) error {
	if !objects.IsName(name) || strings.HasPrefix(name, scratchPrefix) {
		return fmt.Errorf("%q cannot be a name in the folder for code", name)
	}
	return nil
}

func (v *codeVolume) has(name string) bool {
	_, err := v.root.Lstat(name)
	return err == nil
}

// publish gives finished work its name, unless another call has been quicker.
func (v *codeVolume) publish(finished, name string) error {
	v.publishing.Lock()
	defer v.publishing.Unlock()
	if v.has(name) {
		return nil
	}
	return v.root.Rename(finished, name)
}

// scratch is a folder of one call's own. It is on the volume, so that an archive takes no memory, and what is finished
// gets its name by a rename.
type scratch struct {
	root   *os.Root
	folder string
}

func (v *codeVolume) newScratch() (scratch, error) {
	s := scratch{root: v.root, folder: scratchPrefix + rand.Text()}
	return s, v.root.Mkdir(s.folder, 0o700)
}

// path is relative to the volume.
func (s scratch) path(name string) string { return path.Join(s.folder, name) }

func (s scratch) createFile(name string) (*os.File, error) {
	return s.root.OpenFile(s.path(name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
}

func (s scratch) createFolder(name string) (*os.Root, error) {
	if err := s.root.Mkdir(s.path(name), 0o700); err != nil {
		return nil, err
	}
	return s.root.OpenRoot(s.path(name))
}

func (s scratch) remove() { _ = s.root.RemoveAll(s.folder) }
