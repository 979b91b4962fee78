// Package objects turns Secrets and ConfigMaps into a function's files, and reads those that the kubelet has mounted.
package objects

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/fission-mt/fission-mt/internal/agent/tree"
	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const (
	// The runtime may have any user.
	fileMode   = 0o644
	folderMode = 0o755

	// pendingName is where a file is written before it gets its own name. No namespace can be called so.
	pendingName = ".pending"
)

// Write makes <volume>/<namespace>/<name> hold a file for each of the object's keys, and nothing else. Each file is
// replaced at once, so a function that reads it meanwhile gets the old value or the new. Calls for one volume must not
// overlap.
func Write(volume, namespace string, object agentapi.Object) error {
	if err := write(volume, namespace, object); err != nil {
		return fmt.Errorf("cannot write the %s %q: %w", object.Kind, object.Name, err)
	}
	return nil
}

func write(volume, namespace string, object agentapi.Object) error {
	if !IsName(object.Name) {
		return errors.New("its name cannot be a folder's")
	}
	root, err := os.OpenRoot(volume)
	if err != nil {
		return err
	}
	defer root.Close()
	folder := path.Join(namespace, object.Name)
	for _, name := range []string{namespace, folder} {
		err := root.Mkdir(name, folderMode)
		if err == nil {
			err = tree.Chmod(root, name, folderMode)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}

	present, err := fs.ReadDir(root.FS(), folder)
	if err != nil {
		return err
	}
	for key, value := range object.Data {
		if !IsName(key) {
			return fmt.Errorf("its key %q cannot be a file's name", key)
		}
		if err := replace(root, path.Join(folder, key), value); err != nil {
			return err
		}
	}
	for _, file := range present {
		if _, wanted := object.Data[file.Name()]; wanted {
			continue
		}
		if err := root.RemoveAll(path.Join(folder, file.Name())); err != nil {
			return err
		}
	}
	return nil
}

func replace(root *os.Root, name string, content []byte) error {
	err := root.WriteFile(pendingName, content, fileMode)
	if err == nil {
		err = tree.Chmod(root, pendingName, fileMode)
	}
	if err == nil {
		err = root.Rename(pendingName, name)
	}
	if err != nil {
		_ = root.Remove(pendingName)
	}
	return err
}

// IsName reports whether the text names an entry of a folder, and is no path.
func IsName(text string) bool {
	return text != "" && text != "." && text != ".." && !strings.ContainsAny(text, "/\x00")
}

// Read returns the object with the data that the kubelet has mounted for it below the folder.
func Read(inputs string, object agentapi.Object) (agentapi.Object, error) {
	folder := filepath.Join(inputs, object.InputPath())
	// The kubelet swaps this link to update a mount. Reading through its target gives the keys of one version.
	if version, err := filepath.EvalSymlinks(filepath.Join(folder, "..data")); err == nil {
		folder = version
	}
	unreadable := func(err error) error { return fmt.Errorf("cannot read the %s %q: %w", object.Kind, object.Name, err) }
	files, err := os.ReadDir(folder)
	if err != nil {
		return object, unreadable(err)
	}
	object.Data = map[string][]byte{}
	for _, file := range files {
		// These are the kubelet's own. No key can begin so.
		if strings.HasPrefix(file.Name(), "..") {
			continue
		}
		object.Data[file.Name()], err = os.ReadFile(filepath.Join(folder, file.Name()))
		if err != nil {
			return object, unreadable(err)
		}
	}
	return object, nil
}
