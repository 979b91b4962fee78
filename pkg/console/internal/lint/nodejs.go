package lint

import (
	"encoding/json"
	"fmt"
	"path"
)

// manifests reads each package.json once.
type manifests struct {
	tree *tree
	read map[string]manifest
}

type manifest struct {
	format string
	err    error
}

// moduleFormat tells how Node.js would load a file. It is empty where Node.js goes by the syntax.
func (m manifests) moduleFormat(name string) (string, error) {
	switch path.Ext(name) {
	case ".mjs":
		return "module", nil
	case ".cjs":
		return "commonjs", nil
	case ".js":
		nearest := m.nearest(path.Dir(name))
		return nearest.format, nearest.err
	}
	return "", nil
}

func (m manifests) nearest(folder string) manifest {
	name := path.Join(folder, "package.json")
	if path.Base(folder) == "node_modules" || folder == "." && !m.tree.has(name) {
		return manifest{}
	}
	if !m.tree.has(name) {
		return m.nearest(path.Dir(folder))
	}
	if m.tree.files[name] == nil {
		// It was not read.
		return manifest{}
	}
	found, known := m.read[name]
	if !known {
		var fields struct{ Type any }
		if err := json.Unmarshal(m.tree.files[name], &fields); err != nil {
			found.err = fmt.Errorf("this file cannot be loaded, because %s is not a valid JSON object: %w", name, err)
		}
		if format, _ := fields.Type.(string); format == "module" || format == "commonjs" {
			found.format = format
		}
		m.read[name] = found
	}
	return found
}
