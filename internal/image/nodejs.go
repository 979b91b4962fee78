package image

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

// nodeJS builds node-env and node-builder.
func (s Sources) nodeJS(ctx context.Context) (Language, error) {
	prefix, err := filepath.EvalSymlinks(filepath.Join(s.Prefixes, "nodejs"))
	if err != nil {
		return Language{}, err
	}
	// With a lower bound on its heap, Node would abort before the kernel could name memory as the cause.
	r := recipe{name: "node", folder: "nodejs", command: []string{"node", "--max-old-space-size-percentage=100", "/app/server.js"}}

	node := files{"/usr/local/bin/node": executable(prefix + "/bin/node")}
	if err := node.addLibraries(ctx, prefix, prefix+"/bin/node"); err != nil {
		return Language{}, err
	}
	r.interpreter, err = cachedLayer(filepath.Join(s.Cache, "node"), node, nil)
	if err != nil {
		return Language{}, err
	}

	npm := files{
		"/usr/local/bin/npm": {link: "../lib/node_modules/npm/bin/npm-cli.js"},
		"/usr/local/bin/npx": {link: "../lib/node_modules/npm/bin/npx-cli.js"},
	}
	if err := npm.addTree("/usr/local/lib/node_modules/npm", prefix+"/lib/node_modules/npm", anyOf("docs", "man", "*.md", "__pycache__")); err != nil {
		return Language{}, err
	}
	r.packageManager, err = cachedLayer(filepath.Join(s.Cache, "npm"), npm, nil)
	if err != nil {
		return Language{}, err
	}

	r.app, err = s.appFiles(r.folder, "*.js", "package.json", "package-lock.json")
	if err != nil {
		return Language{}, err
	}
	modules, err := s.nodeModules(ctx, prefix)
	if err != nil {
		return Language{}, err
	}
	if err := r.app.addTree("/app/node_modules", modules, anyOf(".package-lock.json")); err != nil {
		return Language{}, err
	}
	return s.language(ctx, r)
}

// nodeModules installs the runtime's production dependencies away from the checkout, once for each lock file.
func (s Sources) nodeModules(ctx context.Context, prefix string) (string, error) {
	manifest, manifestErr := os.ReadFile(filepath.Join(s.Runtimes, "nodejs/package.json"))
	lock, lockErr := os.ReadFile(filepath.Join(s.Runtimes, "nodejs/package-lock.json"))
	if err := errors.Join(manifestErr, lockErr); err != nil {
		return "", err
	}
	staging := filepath.Join(s.Cache, "node-modules")
	modules := filepath.Join(staging, fmt.Sprintf("%x-%x", sha256.Sum256(manifest), sha256.Sum256(lock)))
	if _, err := os.Stat(modules); err == nil {
		return modules, nil
	}
	if err := errors.Join(
		os.RemoveAll(staging), os.MkdirAll(staging, 0o755),
		os.WriteFile(filepath.Join(staging, "package.json"), manifest, 0o600),
		os.WriteFile(filepath.Join(staging, "package-lock.json"), lock, 0o600),
	); err != nil {
		return "", err
	}
	install := exec.CommandContext(ctx, prefix+"/bin/node", prefix+"/bin/npm", "ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund")
	install.Dir = staging
	if err := subprocess.Run(install); err != nil {
		return "", err
	}
	return modules, os.Rename(filepath.Join(staging, "node_modules"), modules)
}
