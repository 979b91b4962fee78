package lint

import (
	"fmt"
	"path"
	"regexp"
	"slices"
)

// This file and modules.go find the handler of a function that has no entry point, as each runtime does. doc/runtimes.md has
// the rule, and deploy/runtimes/contract/testdata/handlers.yaml holds the runtimes and the lint to the same verdicts.

// checkDefault passes a function whose handler may be in a file of its own that was too large to check.
func (t *tree) checkDefault(language dialect) (output string, ok bool) {
	output, ok = language.findDefault(t)
	if unread := filter(t.unreadOwn, language.owns); !ok && len(unread) > 0 {
		return "the handler may be in what was not checked: " + listed(unread), true
	}
	return output, ok
}

func handlerFound(entrypoint string) (string, bool) { return "found the handler " + entrypoint, true }

func undecided(files ...string) (string, bool) {
	return fmt.Sprintf("found %s; only running the code would tell which function is the handler", listed(files)), true
}

func unparsed(broken *source) (string, bool) {
	return fmt.Sprintf("cannot look into %s: %s", broken.Name, broken.problem()), false
}

// noHandler offers the candidates, if there are any, as entry points.
func noHandler(candidates, searched []string) (string, bool) {
	if len(candidates) == 0 {
		return "found no handler; the files that may hold it are: " + listed(searched), false
	}
	return "cannot tell which function is the handler; set the entry point to one of: " + listed(candidates), false
}

func isUsualName(function string) bool { return function == "handler" || function == "main" }

func filter(names []string, wanted func(name string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !wanted(name) })
}

func (t *tree) firstBroken(files []string) *source {
	for _, name := range files {
		if t.sources[name].Error != "" {
			return t.sources[name]
		}
	}
	return nil
}

func defaultRuby(t *tree) (string, bool) {
	files := resolveRuby(t, t.folder(), "").files
	if broken := t.firstBroken(files); broken != nil {
		return unparsed(broken)
	}
	var methods []string
	dynamic := false
	for _, name := range files {
		methods = append(methods, t.sources[name].Functions...)
		dynamic = dynamic || t.sources[name].Dynamic
	}
	slices.Sort(methods)
	methods = slices.Compact(methods)
	mainFiles := filter(files, func(name string) bool { return len(files) == 1 || path.Dir(name) == t.folder() })
	// In this order, handler comes before main.
	switch usual := filter(methods, isUsualName); {
	case len(usual) > 0:
		return handlerFound(usual[0])
	case len(methods) == 1 && len(mainFiles) == 1 && len(t.sources[mainFiles[0]].Functions) == 1:
		return handlerFound(methods[0])
	case dynamic:
		return undecided(files...)
	}
	return noHandler(methods, files)
}

var (
	phpHandler = regexp.MustCompile(`(?i:^handler$)|\\handler$`)
	phpMain    = regexp.MustCompile(`(?i)(^|\\)main$`)
)

func defaultPHP(t *tree) (string, bool) {
	all, _ := resolveInterpreted(t, t.folder(), "", ".php")
	usual := slices.Concat(t.first(t.folder(), "index", ".php"), t.first(t.folder(), "main", ".php"), t.first(t.folder(), "handler", ".php"))
	if handlers := t.phpFunctions(slices.Concat(usual, all.files), phpHandler.MatchString); len(handlers) > 0 {
		return handlerFound(handlers[0])
	}
	files := all.files
	if len(usual) > 0 {
		files = usual[:1]
	}
	if broken := t.firstBroken(files); broken != nil {
		return unparsed(broken)
	}
	var candidates []string
	for _, name := range files {
		functions := t.phpFunctions([]string{name}, func(string) bool { return true })
		if len(files) == 1 && (len(functions) == 0 || t.sources[name].Statements) {
			return fmt.Sprintf("found %s, which runs as a script", name), true
		}
		if len(functions) == 0 {
			functions = []string{t.relative(name)}
		}
		candidates = append(candidates, functions...)
	}
	if mains := t.phpFunctions(files, phpMain.MatchString); len(mains) == 1 {
		return handlerFound(mains[0])
	}
	if len(candidates) == 1 {
		return handlerFound(candidates[0])
	}
	return noHandler(candidates, files)
}

// phpFunctions lists the wanted functions of the files, as entry points.
func (t *tree) phpFunctions(files []string, wanted func(function string) bool) []string {
	var entrypoints []string
	for _, name := range files {
		for _, function := range filter(t.sources[name].Functions, wanted) {
			entrypoints = append(entrypoints, t.relative(name)+"::"+function)
		}
	}
	return entrypoints
}

func defaultGo(t *tree) (string, bool) {
	files := resolveGo(t, t.folder(), "").files
	if broken := t.firstBroken(files); broken != nil {
		return unparsed(broken)
	}
	var handlers []string
	// Only its type, and its value after init, tell whether a variable holds a handler.
	hasVariables := false
	for _, name := range files {
		file := t.sources[name]
		handlers = append(handlers, file.Defined...)
		hasVariables = hasVariables || len(file.Functions) > len(file.Defined)+len(file.Values)
	}
	slices.Sort(handlers)
	usual := filter(handlers, func(name string) bool { return name == "handler" || name == "Main" })
	switch {
	case slices.Contains(handlers, "Handler"):
		return handlerFound("Handler")
	case hasVariables:
		return undecided(files...)
	case len(usual) == 1:
		return handlerFound(usual[0])
	case len(handlers) == 1:
		return handlerFound(handlers[0])
	}
	return noHandler(handlers, files)
}
