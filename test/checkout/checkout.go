// Package checkout finds the repository's files, for tests.
package checkout

import (
	"os"
	"path/filepath"
)

// root is the nearest directory with a go.mod, from where the tests began.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Path returns the absolute path of a file in the repository.
func Path(relative string) string { return filepath.Join(root, relative) }
