package agent

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// The entries of the state's folder.
const (
	runtimeFile = "runtime.json"
	loadedFile  = "loaded"
	sealsFolder = "seals"
)

// state is what outlasts a restart of the agent's container. It need not outlast the node, so nothing is synced.
type state struct{ folder string }

// runtimeDescription is what the agent has found out about the runtime, and made for it.
type runtimeDescription struct {
	Features   []string             `json:"features"`
	Credential *agentapi.Credential `json:"credential"`
}

func newCredential() *agentapi.Credential {
	return &agentapi.Credential{Key: rand.Text(), Token: rand.Text()}
}

func (s state) path(names ...string) string {
	return filepath.Join(s.folder, filepath.Join(names...))
}

func (s state) prepare() error { return os.MkdirAll(s.path(sealsFolder), 0o700) }

func (s state) readRuntime() (runtimeDescription, error) {
	var description runtimeDescription
	content, err := os.ReadFile(s.path(runtimeFile))
	if err == nil {
		err = json.Unmarshal(content, &description)
	}
	return description, err
}

func (s state) writeRuntime(description runtimeDescription) error {
	content, err := json.Marshal(description)
	if err != nil {
		return err
	}
	pending := s.path(runtimeFile + ".pending")
	if err := os.WriteFile(pending, content, 0o600); err != nil {
		return err
	}
	return os.Rename(pending, s.path(runtimeFile))
}

func (s state) isLoaded() bool {
	_, err := os.Stat(s.path(loadedFile))
	return err == nil
}

func (s state) markLoaded() error { return os.WriteFile(s.path(loadedFile), nil, 0o600) }

// useSeal records a valid seal, and reports whether it is new. An empty file for each costs the agent no memory,
// however many builds a pod runs.
func (s state) useSeal(seal string) (fresh bool, err error) {
	file, err := os.OpenFile(s.path(sealsFolder, seal), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, file.Close()
}
