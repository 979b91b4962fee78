package node

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// The saved values belong to this boot, like the rest of runDir.
const savedSysctls = runDir + "/sysctls"

// kubeletSysctls are the host-wide settings that every kubelet overwrites.
func kubeletSysctls() []string {
	return []string{
		"vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops",
		"kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes",
	}
}

func saveSysctls() error {
	if err := os.MkdirAll(savedSysctls, 0o700); err != nil {
		return err
	}
	for _, key := range kubeletSysctls() {
		value, err := os.ReadFile("/proc/sys/" + key)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(savedSysctls, filepath.Base(key)), value, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func restoreSysctls() error {
	for _, key := range kubeletSysctls() {
		saved, err := os.ReadFile(filepath.Join(savedSysctls, filepath.Base(key)))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if now, _ := os.ReadFile("/proc/sys/" + key); bytes.Equal(now, saved) {
			continue
		}
		if err := os.WriteFile("/proc/sys/"+key, saved, 0); err != nil {
			return err
		}
	}
	return nil
}
