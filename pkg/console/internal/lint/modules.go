package lint

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
)

// modules is the search in a language whose runtime loads one file: Python or Node.js.
type modules struct {
	*tree
	// own are the files that may hold the handler.
	own []string
	// functions gives those of a file's names that count as its functions.
	functions func(file *source) []string
	// entrypoint is what to type to name a function.
	entrypoint func(file, function string) string
}

var (
	pythonTestOrSettings = regexp.MustCompile(`^(test_.*|.*_test|tests|conftest|setup|_.*)\.py$`)
	nodeJSTestOrSettings = regexp.MustCompile(`\.(test|spec|config)\.[cm]?js$`)
)

func defaultPython(t *tree) (string, bool) {
	m := modules{
		tree: t,
		own: t.ownModules(pythonTestOrSettings, func(name string) bool {
			return path.Ext(name) == ".py" && !strings.Contains(stem(name), ".")
		}),
		functions: func(file *source) []string { return file.Defined },
		entrypoint: func(file, function string) string {
			return strings.ReplaceAll(strings.TrimSuffix(t.relative(file), ".py"), "/", ".") + "." + function
		},
	}
	for _, root := range t.roots {
		if files := t.first(root, "main", "/__init__.py", ".py"); files != nil {
			return m.searchFile(files[0], "main")
		}
	}
	return m.search("", "main")
}

func defaultNodeJS(t *tree) (string, bool) {
	m := modules{
		tree:      t,
		own:       t.ownModules(nodeJSTestOrSettings, func(name string) bool { return strings.HasSuffix(name, "js") }),
		functions: func(file *source) []string { return file.Functions },
		entrypoint: func(file, function string) string {
			if function == "default" {
				return t.relative(file)
			}
			return strings.TrimSuffix(t.relative(file), path.Ext(file)) + "." + function
		},
	}
	for _, root := range t.roots {
		var manifest struct{ Main string }
		_ = json.Unmarshal(t.files[path.Join(root, "package.json")], &manifest) // The result of each file reports an invalid one.
		for _, name := range slices.DeleteFunc([]string{manifest.Main, "index", "main"}, func(name string) bool { return name == "" }) {
			if files := t.nodeJSFile(root, name); files != nil {
				return m.searchFile(files[0], "default")
			}
			// Node.js also loads TypeScript, and files without an extension, which are not parsed.
			if file := path.Join(root, name); t.has(file) {
				return undecided(file)
			}
		}
	}
	return m.search("default", "index", "main")
}

// ownModules lists the files at the top, or else in src. What pip installed is not among the sources.
// Tests and tools' settings come last.
func (t *tree) ownModules(testOrSettings *regexp.Regexp, isModule func(name string) bool) []string {
	in := func(folder string) []string {
		return t.matching(func(name string) bool {
			return path.Dir(name) == folder && !strings.HasPrefix(path.Base(name), ".") && isModule(name)
		})
	}
	top := in(t.folder())
	for _, files := range [][]string{top, in(path.Join(t.folder(), "src"))} {
		if own := filter(files, func(name string) bool { return !testOrSettings.MatchString(path.Base(name)) }); len(own) > 0 {
			return own
		}
	}
	return top
}

// search finds the main file, and then the handler in it.
func (m modules) search(defaultFunction string, usualStems ...string) (string, bool) {
	if len(m.own) == 1 {
		return m.searchFile(m.own[0], defaultFunction)
	}
	for _, usual := range usualStems {
		if i := slices.IndexFunc(m.own, func(name string) bool { return stem(name) == usual }); i >= 0 {
			return m.searchFile(m.own[i], defaultFunction)
		}
	}
	if broken := m.firstBroken(m.own); broken != nil {
		return unparsed(broken)
	}
	helpers := map[string]bool{}
	for _, name := range m.own {
		for _, imported := range m.sources[name].Imports {
			helpers[imported] = helpers[imported] || imported != stem(name)
		}
	}
	contenders := filter(m.own, func(name string) bool {
		functions := m.functions(m.sources[name])
		return slices.ContainsFunc(functions, isUsualName) || slices.Contains(functions, defaultFunction) && !helpers[stem(name)]
	})
	if len(contenders) == 0 {
		contenders = filter(m.own, func(name string) bool { return !helpers[stem(name)] })
	}
	if len(contenders) == 1 && !helpers[stem(contenders[0])] {
		return m.searchFile(contenders[0], defaultFunction)
	}
	return noHandler(m.candidates(m.own...), m.own)
}

// searchFile finds the handler in the main file.
func (m modules) searchFile(name, defaultFunction string) (string, bool) {
	file := m.sources[name]
	if file.Error != "" {
		return unparsed(file)
	}
	if slices.Contains(file.Functions, defaultFunction) {
		return handlerFound(m.entrypoint(name, defaultFunction))
	}
	possible, certain := m.functions(file), file.Defined
	if slices.ContainsFunc(slices.Concat(file.Functions, file.Values), isUsualName) {
		possible, certain = filter(file.Functions, isUsualName), filter(certain, isUsualName)
	}
	switch {
	case len(possible) == 1 && len(certain) == 1:
		return handlerFound(m.entrypoint(name, certain[0]))
	case file.Dynamic, len(possible) > 0 && len(certain) <= 1:
		return undecided(name)
	case len(m.functions(file)) > 0:
		return noHandler(m.candidates(name), nil)
	}
	return noHandler(m.candidates(m.own...), []string{name})
}

func (m modules) candidates(files ...string) []string {
	var entrypoints []string
	for _, name := range files {
		for _, function := range m.functions(m.sources[name]) {
			entrypoints = append(entrypoints, m.entrypoint(name, function))
		}
	}
	return entrypoints
}

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
