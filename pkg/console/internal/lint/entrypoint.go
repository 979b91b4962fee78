package lint

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxEntrypointBytes = 1024
	maxListed          = 20
)

func checkForm(entrypoint string) error {
	var problem string
	switch {
	case len(entrypoint) > maxEntrypointBytes:
		problem = fmt.Sprintf("is longer than %d bytes", maxEntrypointBytes)
	case !utf8.ValidString(entrypoint) || strings.ContainsFunc(entrypoint, func(r rune) bool { return !unicode.IsPrint(r) }):
		problem = "has a character that cannot be printed"
	case entrypoint != strings.TrimSpace(entrypoint):
		problem = "starts or ends with a space"
	case strings.HasPrefix(entrypoint, "/") || strings.Contains(entrypoint, "../"):
		problem = "leads outside the archive"
	case strings.Contains(entrypoint, "..") || entrypoint != strings.Trim(entrypoint, ":") || strings.HasSuffix(entrypoint, ".") ||
		strings.HasPrefix(entrypoint, ".") && !strings.Contains(entrypoint, "/"):
		problem = "has an empty part"
	default:
		return nil
	}
	return fmt.Errorf("%w: the entry point %.80q %s; write it as module.function", ErrInvalid, entrypoint, problem)
}

// checkEntrypoint accepts an entry point that any of the languages would.
func (t *tree) checkEntrypoint(entrypoint string, candidates []dialect) Result {
	var failures, forms []string
	for _, language := range candidates {
		if len(candidates) == 1 || len(t.of(language)) > 0 {
			forms = append(forms, fmt.Sprintf("%s for %s", language.form, language.name))
		}
		if entrypoint == language.storedDefault && len(t.of(language)) > 0 {
			output, ok := t.checkDefault(language)
			if ok {
				return Result{File: entrypoint, OK: true, Output: output}
			}
			failures = append(failures, output)
			continue
		}
		for _, root := range t.roots {
			target := language.resolve(t, root, entrypoint)
			if len(target.files) == 0 || !language.owns(target.files[0]) {
				continue
			}
			output, ok := t.findFunction(target, language)
			if ok {
				return Result{File: entrypoint, OK: true, Output: output}
			}
			failures = append(failures, output)
			break
		}
	}
	if len(failures) > 0 {
		return Result{File: entrypoint, Output: strings.Join(failures, "\n")}
	}
	return Result{File: entrypoint, Output: fmt.Sprintf("no file matches the entry point %q, which is written as %s; the source files are: %s",
		entrypoint, strings.Join(forms, ", or "), listed(t.matching(func(string) bool { return true })))}
}

func (t *tree) findFunction(target target, language dialect) (output string, ok bool) {
	wanted := fmt.Sprintf("function %q", target.function)
	switch language.name {
	case "nodejs":
		wanted = "exported " + wanted
	case "go":
		wanted = fmt.Sprintf("%s of package main", wanted)
	}
	isWanted := func(name string) bool {
		return name == target.function || language.ignoreCase && strings.EqualFold(name, target.function)
	}

	var broken, dynamic *source
	var others []string
	includes := false
	for _, name := range target.files {
		switch source := t.sources[name]; {
		case source.Error != "":
			broken = source
		case target.function == "":
			return fmt.Sprintf("found %s, which runs as a script", name), true
		case slices.ContainsFunc(source.Functions, isWanted):
			return fmt.Sprintf("found the %s in %s", wanted, name), true
		case source.Dynamic:
			dynamic = source
		default:
			others = append(others, source.Functions...)
			includes = includes || source.Includes
		}
	}
	if includes {
		for _, source := range t.of(language) {
			if slices.ContainsFunc(source.Functions, isWanted) {
				return fmt.Sprintf("found the %s in %s; only running the code would tell whether that file is loaded", wanted, source.Name), true
			}
		}
	}
	switch {
	case broken != nil:
		return unparsed(broken)
	case dynamic != nil:
		return fmt.Sprintf("found %s; only running it would tell whether it has the %s", dynamic.Name, wanted), true
	}
	return fmt.Sprintf("there is no %s in %s; found: %s", wanted, listed(target.files), listed(others)), false
}

func listed(names []string) string {
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > maxListed:
		return fmt.Sprintf("%.1000s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return fmt.Sprintf("%.1000s", strings.Join(names, ", "))
}
