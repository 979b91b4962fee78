package pack

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
)

// topFolder is the root of the repository that holds the project or, outside a repository, the project's own.
func topFolder(projectRoot string) string {
	for candidate := projectRoot; ; candidate = filepath.Dir(candidate) {
		if _, err := os.Lstat(filepath.Join(candidate, ".git")); err == nil {
			return candidate
		}
		if filepath.Dir(candidate) == candidate {
			return projectRoot
		}
	}
}

// globalPatterns are those of the user's own ignore file, which Git applies in every repository.
func globalPatterns(ctx context.Context, top string) ([]pattern, error) {
	path, err := globalIgnoreFile(ctx, top)
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(top, path)
	}
	// The setting may be empty or name the null device, and a container's user may have no home to look into.
	if !isRegularFile(path) {
		return nil, nil
	}
	return readPatterns(path)
}

// globalIgnoreFile asks Git, since core.excludesFile may come from any of several files, and from what those include.
func globalIgnoreFile(ctx context.Context, top string) (string, error) {
	output, err := askGit(ctx, top)
	if gitFailure(err) != nil {
		// A worktree that was copied into a container points to no repository. The user's own settings still count.
		output, err = askGit(ctx, top, "GIT_DIR="+filepath.Join(top, ".git", "none"))
	}
	if err == nil {
		return strings.TrimSuffix(string(output), "\x00"), nil
	}
	if exit := gitFailure(err); exit != nil {
		return "", failure.New(failure.Invalid, "git config cannot say where your global ignore file is, so what it ignores is not known: %s", bytes.TrimSpace(exit.Stderr))
	}
	if folder := os.Getenv("XDG_CONFIG_HOME"); folder != "" {
		return filepath.Join(folder, "git", "ignore"), nil
	}
	// Git goes by HOME on Windows too, if that is set.
	home := os.Getenv("HOME")
	if home == "" {
		home, _ = os.UserHomeDir()
	}
	return filepath.Join(home, ".config", "git", "ignore"), nil
}

func askGit(ctx context.Context, folder string, variables ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "git", "config", "--null", "--path", "--get", "core.excludesFile")
	command.Dir = folder
	command.Env = append(command.Environ(), variables...)
	return command.Output()
}

// gitFailure is nil if Git has answered, if only that the setting is missing, and if there is no Git.
func gitFailure(err error) *exec.ExitError {
	const notSet = 1
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.ExitCode() != notSet {
		return exit
	}
	return nil
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// gitFolder finds the repository whose root the folder is. In a submodule or a worktree, .git is a file that points to it.
func gitFolder(root string) (folder string, found bool) {
	follow := func(from, file, prefix string) string {
		pointer, err := os.ReadFile(filepath.Join(from, file))
		if err != nil {
			return filepath.Join(from, file)
		}
		target := strings.TrimSpace(strings.TrimPrefix(string(pointer), prefix))
		if filepath.IsAbs(target) {
			return target
		}
		return filepath.Join(from, target)
	}
	folder = follow(root, ".git", "gitdir:")
	if _, err := os.Stat(filepath.Join(folder, "commondir")); err == nil {
		folder = follow(folder, "commondir", "")
	}
	info, err := os.Stat(folder)
	return folder, err == nil && info.IsDir()
}
