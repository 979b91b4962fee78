package lint

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// dialect is a language, with its runtime's way to read an entry point.
type dialect struct {
	name       string
	extensions []string
	// resolve looks in one root; the target has no files if the entry point names none there.
	resolve func(t *tree, root, entrypoint string) target
	// findDefault looks for the handler of a function that has no entry point.
	findDefault func(t *tree) (output string, ok bool)
	// storedDefault is an entry point that the runtime takes as none.
	storedDefault string
	// form is how the entry point is written.
	form       string
	ignoreCase bool
}

// target is a function, and the files of which one must define it. Without a function, the file itself is run.
type target struct {
	files    []string
	function string
}

func languages() []dialect {
	return []dialect{
		{name: "python", extensions: []string{".py"}, resolve: resolvePython, findDefault: defaultPython, storedDefault: "main.main", form: "module.function"},
		{name: "nodejs", extensions: []string{".js", ".mjs", ".cjs"}, resolve: resolveNodeJS, findDefault: defaultNodeJS, form: "file.export"},
		{name: "php", extensions: []string{".php"}, resolve: resolvePHP, findDefault: defaultPHP, form: "file.php::function", ignoreCase: true},
		{name: "ruby", extensions: []string{".rb"}, resolve: resolveRuby, findDefault: defaultRuby, form: "method or file.method"},
		{name: "go", extensions: []string{".go"}, resolve: resolveGo, findDefault: defaultGo, form: "a function's name"},
	}
}

func (d dialect) owns(name string) bool { return slices.Contains(d.extensions, path.Ext(name)) }

func resolvePython(t *tree, root, entrypoint string) target {
	if strings.Contains(entrypoint, "/") {
		return target{}
	}
	module, function := splitFunction(entrypoint)
	name := strings.ReplaceAll(cmp.Or(module, "main"), ".", "/")
	return target{t.first(root, name, "/__init__.py", ".py"), function}
}

func resolveNodeJS(t *tree, root, entrypoint string) target {
	if files := t.nodeJSFile(root, entrypoint); files != nil {
		return target{files, "default"}
	}
	if file, export := splitFunction(entrypoint); file != "" {
		return target{t.nodeJSFile(root, file), export}
	}
	return target{}
}

func (t *tree) nodeJSFile(root, name string) []string {
	return t.first(root, name, ".js", ".mjs", ".cjs", "", "/index.js", "/index.mjs", "/index.cjs")
}

func resolvePHP(t *tree, root, entrypoint string) target {
	found, fileNamed := resolveInterpreted(t, root, entrypoint, ".php")
	found.function = strings.TrimPrefix(found.function, `\`)
	if fileNamed {
		return found
	}
	// A bare name may leave out the function's namespace, or be a script's.
	for _, file := range found.files {
		for _, function := range t.sources[file].Functions {
			if strings.EqualFold(function, found.function) || strings.HasSuffix(function, `\`+found.function) {
				return target{[]string{file}, function}
			}
		}
	}
	if script := t.first(root, entrypoint, ".php"); script != nil {
		return target{files: script}
	}
	if len(found.files) == 1 && len(t.sources[found.files[0]].Functions) == 0 {
		return target{files: found.files}
	}
	return found
}

// The name of a test, and the line by which it loads its framework. The runtime's supervisor has the same patterns.
var (
	rubyTestName = regexp.MustCompile(`^(test|spec)_|_(test|spec)\.rb$`)
	rubyTestLine = regexp.MustCompile(`RSpec\.|require\w*\W+(minitest|test/unit|rspec|spec_helper|test_helper)\b`)
)

func resolveRuby(t *tree, root, entrypoint string) target {
	found, fileNamed := resolveInterpreted(t, root, entrypoint, ".rb")
	if !fileNamed {
		found.files = slices.DeleteFunc(found.files, func(name string) bool {
			return rubyTestName.MatchString(path.Base(name)) && rubyTestLine.Match(t.files[name])
		})
	}
	return target{found.files, cmp.Or(found.function, "handler")}
}

// resolveInterpreted reads file::function, file.extension, module.function and function, as PHP and Ruby share them.
func resolveInterpreted(t *tree, root, entrypoint, extension string) (found target, fileNamed bool) {
	module, function, split := strings.Cut(entrypoint, "::")
	if !split && !strings.HasSuffix(entrypoint, extension) {
		module, function = splitFunction(entrypoint)
	}
	if module != "" {
		files := t.first(root, module, extension, "")
		if files == nil {
			files = t.first(root, strings.ReplaceAll(module, ".", "/"), extension)
		}
		return target{files, function}, true
	}
	if root != t.folder() {
		return target{}, false
	}
	return target{t.matching(func(name string) bool {
		name = strings.TrimPrefix(name, root+"/")
		top, _, _ := strings.Cut(name, "/")
		return path.Ext(name) == extension && !strings.Contains("/"+name, "/.") &&
			!slices.Contains([]string{"vendor", "spec", "test", "tests"}, top)
	}), function}, false
}

func resolveGo(t *tree, root, entrypoint string) target {
	// The runtime ignores what precedes the last dot.
	_, function := splitFunction(entrypoint)
	return target{t.matching(func(name string) bool {
		return path.Dir(name) == root && path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go")
	}), function}
}

func splitFunction(entrypoint string) (module, function string) {
	suffix := path.Ext(entrypoint)
	if suffix == "" {
		return "", entrypoint
	}
	return strings.TrimSuffix(entrypoint, suffix), suffix[1:]
}
