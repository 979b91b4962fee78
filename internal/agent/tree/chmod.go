package tree

import (
	"errors"
	"io/fs"
	"os"
)

// Chmod sets the mode of a file or a folder in root. [os.Root.Chmod] would call fchmodat2, for which the default seccomp
// profile of older container runtimes answers "operation not permitted".
func Chmod(root *os.Root, name string, mode fs.FileMode) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Chmod(mode), file.Close())
}
