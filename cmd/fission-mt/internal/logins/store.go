// Package logins keeps the user's logins in a file, and renews their tokens.
package logins

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/text"
)

const lockInterval = 20 * time.Millisecond

// Login is what is saved for one console.
type Login struct {
	api.Tokens
	Stand  string `json:"stand,omitempty"`
	Tenant string `json:"tenant,omitempty"`
	CAFile string `json:"ca_file,omitempty"`
}

// Config is the content of the file.
type Config struct {
	// Current is the origin that commands go to.
	Current string `json:"current,omitempty"`
	// Logins are by origin, so that a token is found only for the console that it belongs to.
	Logins map[string]Login `json:"logins"`
}

// Store is the path of the file. Several processes may use it at once.
type Store string

// DefaultStore is in the user's folder for configuration.
func DefaultStore() (Store, error) {
	folder, err := os.UserConfigDir()
	return Store(filepath.Join(folder, "fission-mt", "config.json")), err
}

// lock is a file of its own, since each write replaces the store's.
func (s Store) lock() *flock.Flock { return flock.New(string(s) + ".lock") }

// Load gives an empty config if there is no file.
func (s Store) Load(ctx context.Context) (Config, error) {
	// Windows cannot replace a file that is being read. Where no lock can be made, as in a read-only folder, nobody writes.
	lock := s.lock()
	if _, err := os.Stat(string(s)); err == nil {
		_, _ = lock.TryRLockContext(ctx, lockInterval)
	}
	defer func() { _ = lock.Unlock() }()
	return s.read()
}

// Update saves what change makes of the config, unless it fails. No other process reads or writes the file meanwhile.
func (s Store) Update(ctx context.Context, change func(*Config) error) error {
	if err := os.MkdirAll(filepath.Dir(string(s)), 0o700); err != nil {
		return fmt.Errorf("saving the login: %w", err)
	}
	lock := s.lock()
	if _, err := lock.TryLockContext(ctx, lockInterval); err != nil {
		return fmt.Errorf("locking %s: %w", s, err)
	}
	defer func() { _ = lock.Unlock() }()
	config, err := s.read()
	if err != nil {
		return err
	}
	if err := change(&config); err != nil {
		return err
	}
	if err := s.write(config); err != nil {
		return fmt.Errorf("saving the login: %w", err)
	}
	return nil
}

func (s Store) read() (Config, error) {
	var config Config
	content, err := os.ReadFile(string(s))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return config, fmt.Errorf("reading the saved logins: %w", err)
	}
	decoded, err := text.Decode(content)
	if err == nil && decoded != "" {
		err = json.Unmarshal([]byte(decoded), &config)
	}
	if err != nil {
		return config, fmt.Errorf("%s is damaged (%w); delete it, and run fission-mt login", s, err)
	}
	if config.Logins == nil {
		config.Logins = map[string]Login{}
	}
	return config, nil
}

// write replaces the file in one step, by one that only its owner can read.
func (s Store) write(config Config) error {
	file, err := os.CreateTemp(filepath.Dir(string(s)), ".config-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	if err := errors.Join(encoder.Encode(config), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), string(s))
}
