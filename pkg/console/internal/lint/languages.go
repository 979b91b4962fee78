package lint

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// dialect is a language, with its runtime's way to read an entry point.
type dialect struct {
	name       string
	extensions []string
	// resolve looks in one root; the target has no files if the entry point names none there.
	resolve func(t *tree, root, entrypoint string) target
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
		{name: "python", extensions: []string{".py"}, resolve: resolvePython, form: "module.function"},
		{name: "nodejs", extensions: []string{".js", ".mjs", ".cjs"}, resolve: resolveNodeJS, form: "file.export"},
		{name: "php", extensions: []string{".php"}, resolve: resolvePHP, form: "file.php::function", ignoreCase: true},
		{name: "ruby", extensions: []string{".rb"}, resolve: resolveRuby, form: "method or file.method"},
		{name: "go", extensions: []string{".go"}, resolve: resolveGo, form: "an exported function's name"},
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
	suffixes := []string{".js", ".mjs", ".cjs", "", "/index.js", "/index.mjs", "/index.cjs"}
	if files := t.first(root, entrypoint, suffixes...); files != nil {
		return target{files, "default"}
	}
	if file, export := splitFunction(entrypoint); file != "" {
		return target{t.first(root, file, suffixes...), export}
	}
	return target{}
}

func resolvePHP(t *tree, root, entrypoint string) target {
	file, function, named := strings.Cut(entrypoint, "::")
	if files := t.first(root, file, "", ".php"); files != nil || named {
		return target{files, strings.TrimPrefix(function, `\`)}
	}
	file, function = splitFunction(entrypoint)
	return target{t.first(root, file, "", ".php"), strings.TrimPrefix(function, `\`)}
}

func resolveRuby(t *tree, root, entrypoint string) target {
	file, method := splitFunction(entrypoint)
	if file != "" {
		return target{t.first(root, file, ".rb", ""), method}
	}
	return target{t.matching(func(name string) bool {
		return path.Ext(name) == ".rb" && !strings.Contains("/"+name, "/vendor/")
	}), method}
}

func resolveGo(t *tree, root, entrypoint string) target {
	if strings.ContainsAny(entrypoint, "./:") {
		return target{}
	}
	return target{t.matching(func(name string) bool {
		return path.Dir(name) == root && path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go")
	}), entrypoint}
}

func splitFunction(entrypoint string) (module, function string) {
	suffix := path.Ext(entrypoint)
	if suffix == "" {
		return "", entrypoint
	}
	return strings.TrimSuffix(entrypoint, suffix), suffix[1:]
}
