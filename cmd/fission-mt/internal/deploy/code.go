package deploy

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/pack"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/project"
)

// The runtimes guess at a package's root and at its handler (doc/runtimes.md). That suits a zip with one function. In a
// project's folder the guess may be another function's code, and a public function would then run a private one's.
// The checks here leave a runtime nothing to guess at where that could happen.

// Both entry points name the function main of main.py. Python's runtime takes the first for none at all, and falls back
// on any obvious handler. With the second the load fails instead.
const pythonDefault, pythonExact = "main.main", "main"

// settingsFor checks a function's code against its entry point, and returns the settings to send.
func (d *Deployer) settingsFor(function *project.Function, files []pack.File) (api.Settings, error) {
	settings := function.Settings
	refuse := func(field, format string, values ...any) (api.Settings, error) {
		return settings, d.atField(function, field, failure.New(failure.Invalid, format, values...))
	}
	if folder := enclosingFolder(files); folder != "" {
		inner := path.Join(function.Path, folder)
		return refuse("path", "all that would be uploaded lies in %s, which the runtime would take for the function's folder until a file is added beside it; "+
			"write path: %[1]s, and any entrypoint from there. To keep %s as the folder, put a file such as a README in it", inner, function.Path)
	}
	entrypoint, language := settings.Entrypoint, languageOf(settings, files)
	other := d.otherInFolder(function)
	switch {
	case other != nil && entrypoint == "":
		return refuse("", "its folder has the code of %s too, which the runtime could take for the handler; add an entrypoint, or give each a path of its own", other.Name)
	case other != nil && (language == "php" || language == "ruby") && !strings.ContainsAny(entrypoint, ".:"):
		return refuse("entrypoint", "its folder has the code of %s too, so the entrypoint must name the file as well, as in FILE::%s", other.Name, entrypoint)
	case other != nil && language == "ruby" && strings.HasSuffix(entrypoint, ".rb"):
		return refuse("entrypoint", "its folder has the code of %s too, so the entrypoint must name the method as well, as in %s::handler", other.Name, entrypoint)
	case language == "python" && strings.ContainsAny(entrypoint, `/\`):
		return refuse("entrypoint", "Python's entrypoint has dots between its folders; write %s", strings.NewReplacer("/", ".", `\`, ".").Replace(path.Clean(entrypoint)))
	case language == "python" && entrypoint == pythonDefault:
		if !slices.ContainsFunc(files, isMainModule) {
			return refuse("entrypoint", "the entrypoint %s names %s, which is missing or ignored", entrypoint, path.Join(function.Path, "main.py"))
		}
		settings.Entrypoint = pythonExact
	}
	return settings, nil
}

func isMainModule(file pack.File) bool {
	return file.Name == "main.py" || file.Name == "main/__init__.py"
}

// languageOf goes by the files for a function that names an environment, as far as the checks need it.
func languageOf(settings api.Settings, files []pack.File) string {
	isPython := func(file pack.File) bool { return path.Ext(file.Name) == ".py" }
	isOtherMain := func(file pack.File) bool {
		return slices.Contains([]string{"main.js", "main.mjs", "main.cjs", "main.go", "main.php", "main.rb"}, file.Name)
	}
	if settings.Language == "" && settings.Entrypoint == pythonDefault && slices.ContainsFunc(files, isPython) && !slices.ContainsFunc(files, isOtherMain) {
		return "python"
	}
	return cmp.Or(settings.Language, settings.Environment)
}

// otherInFolder finds a function whose folder is this one's or lies in it, and which may be of the same language.
// It need not be part of this deploy.
func (d *Deployer) otherInFolder(function *project.Function) *project.Function {
	folder := d.realFolder(function)
	for _, other := range d.Project.Functions {
		mine, theirs := function.Settings.Language, other.Settings.Language
		if other == function || mine != "" && theirs != "" && mine != theirs {
			continue
		}
		if relative, err := filepath.Rel(folder, d.realFolder(other)); err == nil && filepath.IsLocal(relative) {
			return other
		}
	}
	return nil
}

// realFolder is the same for all paths of one folder: through a link, or in another case on macOS and Windows.
func (d *Deployer) realFolder(function *project.Function) string {
	folder, _ := filepath.Abs(filepath.Join(d.Project.Root(), filepath.FromSlash(function.Path)))
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		folder = resolved
	}
	return strings.ToLower(folder)
}

// enclosingFolder returns the innermost folder that holds all files, or "". As in the runtimes, hidden ones do not count.
func enclosingFolder(files []pack.File) string {
	for folder := ""; ; {
		entries := map[string]bool{}
		var entry string
		for _, file := range files {
			below, inside := strings.CutPrefix(file.Name, folder)
			if name := strings.SplitAfter(below, "/")[0]; inside && !strings.HasPrefix(name, ".") && name != "__MACOSX/" && name != "__pycache__/" {
				entry = name
				entries[name] = true
			}
		}
		if len(entries) != 1 || !strings.HasSuffix(entry, "/") {
			return strings.TrimSuffix(folder, "/")
		}
		folder += entry
	}
}
