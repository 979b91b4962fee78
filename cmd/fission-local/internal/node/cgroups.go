package node

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const cgroupMount = "/sys/fs/cgroup"

// hierarchies lists the one hierarchy of cgroup v2, or the several of v1.
func hierarchies() []string {
	if _, err := os.Stat(cgroupMount + "/cgroup.procs"); err == nil {
		return []string{cgroupMount}
	}
	roots, _ := filepath.Glob(cgroupMount + "/*/cgroup.procs")
	for i, file := range roots {
		roots[i] = filepath.Dir(file)
	}
	return roots
}

// createCgroups makes the kubelet's cgroup root. With one of our own, every pod can be found after a crash, and nobody else's.
func createCgroups() error {
	if controllers, err := os.ReadFile(cgroupMount + "/cgroup.controllers"); err == nil {
		for controller := range strings.FieldsSeq(string(controllers)) {
			if err := os.WriteFile(cgroupMount+"/cgroup.subtree_control", []byte("+"+controller), 0); err != nil {
				return err
			}
		}
	}
	for _, root := range hierarchies() {
		if err := os.MkdirAll(filepath.Join(root, nodeName), 0o755); err != nil {
			return err
		}
	}
	return nil
}

func isInPod(procDir string) bool {
	membership, err := os.ReadFile(procDir + "/cgroup")
	return err == nil && hasPodCgroup(string(membership))
}

func hasPodCgroup(membership string) bool {
	for line := range strings.Lines(membership) {
		if fields := strings.SplitN(line, ":", 3); len(fields) == 3 && strings.HasPrefix(fields[2], "/"+nodeName+"/") {
			return true
		}
	}
	return false
}

func removeCgroups() error {
	for _, root := range hierarchies() {
		var groups []string
		err := filepath.WalkDir(filepath.Join(root, nodeName), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				groups = append(groups, path)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, group := range slices.Backward(groups) {
			if err := os.Remove(group); err != nil {
				return err
			}
		}
	}
	return nil
}
