package image

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

const (
	pythonVersion = "3.13"
	pythonLib     = "/lib/python" + pythonVersion
)

// python builds python-env and python-builder.
func (s Sources) python(ctx context.Context) (Language, error) {
	prefix, err := filepath.EvalSymlinks(filepath.Join(s.Prefixes, "python"))
	if err != nil {
		return Language{}, err
	}
	r := recipe{
		name: "python", folder: "python", command: []string{"python3", "/app/server.py"},
		env: []string{"PYTHONUNBUFFERED=1", "PYTHONTZPATH=/usr/share/zoneinfo", "PIP_DISABLE_PIP_VERSION_CHECK=1"},
	}
	python, err := pythonFiles(ctx, prefix)
	if err != nil {
		return Language{}, err
	}
	r.interpreter, err = cachedLayer(filepath.Join(s.Cache, "python"), python, withBytecode(ctx, prefix, python))
	if err != nil {
		return Language{}, err
	}

	pip := files{
		"/usr/local/bin/pip3": {text: "#!/bin/sh\nexec python3 -m pip \"$@\"\n", mode: 0o755},
		"/usr/local/bin/pip":  {link: "pip3"},
	}
	const module = pythonLib + "/site-packages/pip"
	if err := pip.addTree("/usr/local"+module, prefix+module, anyOf("__pycache__", "*.exe")); err != nil {
		return Language{}, err
	}
	r.packageManager, err = cachedLayer(filepath.Join(s.Cache, "pip"), pip, withBytecode(ctx, prefix, pip))
	if err != nil {
		return Language{}, err
	}

	r.app, err = s.appFiles(r.folder, "*.py")
	if err != nil {
		return Language{}, err
	}
	if err := addBytecode(ctx, prefix, r.app); err != nil {
		return Language{}, err
	}
	return s.language(ctx, r)
}

func pythonFiles(ctx context.Context, prefix string) (files, error) {
	interpreter := prefix + "/bin/python" + pythonVersion
	content := files{"/usr/local/bin/python3": executable(interpreter), "/usr/local/bin/python": {link: "python3"}}
	unused := anyOf("__pycache__", "pip", "pip-*", "test", "tests", "_test*", "config-3.*", "ensurepip", "pydoc_data", "idlelib", "*tkinter*", "turtle*")
	if err := content.addTree("/usr/local"+pythonLib, prefix+pythonLib, unused); err != nil {
		return nil, err
	}
	if err := content.addTree("/usr/share/zoneinfo", prefix+"/share/zoneinfo", anyOf()); err != nil {
		return nil, err
	}
	binaries := []string{interpreter}
	// The C library opens this one by name when a thread exits, so ldd does not list it.
	content["/usr/lib/libgcc_s.so.1"] = executable(prefix + "/lib/libgcc_s.so.1")
	for name, f := range content {
		if path.Ext(name) == ".so" {
			binaries = append(binaries, f.source)
		}
	}
	return content, content.addLibraries(ctx, prefix, binaries...)
}

// addBytecode is [withBytecode] for a small layer that is not cached. It keeps the results in memory.
func addBytecode(ctx context.Context, prefix string, content files) error {
	scratch, err := os.MkdirTemp("", "bytecode-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := withBytecode(ctx, prefix, content)(scratch); err != nil {
		return err
	}
	for name, f := range content {
		if filepath.Dir(f.source) != scratch {
			continue
		}
		bytecode, err := os.ReadFile(f.source)
		if err != nil {
			return err
		}
		content[name] = file{text: string(bytecode)}
	}
	return nil
}

// withBytecode compiles the modules in advance. A pod cannot write the results, so it would compile them at every start.
func withBytecode(ctx context.Context, prefix string, content files) func(scratch string) error {
	const script = `
import json, py_compile, sys
for source, output, name in json.load(sys.stdin):
    py_compile.compile(source, output, name, doraise=True, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
`
	return func(scratch string) error {
		var jobs [][3]string
		for i, name := range slices.Sorted(maps.Keys(content)) {
			dir, base := path.Split(name)
			if module, ok := strings.CutSuffix(base, ".py"); ok && content[name].source != "" {
				output := filepath.Join(scratch, strconv.Itoa(i))
				jobs = append(jobs, [3]string{content[name].source, output, name})
				content[fmt.Sprintf("%s__pycache__/%s.cpython-%s.pyc", dir, module, strings.ReplaceAll(pythonVersion, ".", ""))] = file{source: output}
			}
		}
		input, err := json.Marshal(jobs)
		if err != nil {
			return err
		}
		compile := exec.CommandContext(ctx, prefix+"/bin/python3", "-c", script)
		compile.Env = []string{"PYTHONHASHSEED=0"}
		compile.Stdin = bytes.NewReader(input)
		return subprocess.Run(compile)
	}
}
