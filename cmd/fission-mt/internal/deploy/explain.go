package deploy

import (
	"fmt"
	"net/http"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/failure"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/pack"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/project"
)

var (
	// refusedField begins the console's message about one, as in "cors.origins: ..." or "schedules.a-b: cron: ...".
	refusedField = regexp.MustCompile(`^([\w.\[\]-]+): (?:(cron|method|subpath)\b)?`)
	// sourcePosition is a file and a line, as compilers write them and as Python's tracebacks do.
	sourcePosition = regexp.MustCompile(`([^\s"'():]+)(:|", line )(\d+)`)
)

// explain says which function an error is about, and where in the user's files its cause lies.
func (d *Deployer) explain(step *Step, err error) error {
	field := refusedField.FindStringSubmatch(err.Error())
	switch status := api.StatusOf(err); {
	case status != 0 && field != nil:
		return d.atField(step.function, strings.TrimSuffix(field[1]+"."+field[2], "."), err)
	case status == http.StatusBadRequest, status == http.StatusConflict:
		return d.atField(step.function, "", err)
	default:
		return fmt.Errorf("%s: %w", step.Name, err)
	}
}

func (d *Deployer) atField(function *project.Function, field string, err error) error {
	return failure.At(failure.KindOf(err), d.Project.File, function.Line(field), "%s: %w", function.Name, err)
}

// explainBrokenCode takes the part of the build's log that has been shown. The console's message quotes that log, which
// a script wants in the error, and a person has just read.
func explainBrokenCode(step *Step, err error, shownLog string) error {
	explained := &failure.Error{Kind: failure.BrokenCode}
	message := locate(err.Error(), step.archive.Listing, explained)
	explained.Err = fmt.Errorf("%s: %s", step.Name, message)

	lines := strings.Split(err.Error(), "\n")
	isShown := func(line string) bool { return strings.Contains(shownLog, strings.TrimSpace(line)) }
	repeats := slices.ContainsFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" && isShown(line) })
	if !repeats || strings.Contains(lines[0], "failed to load") {
		return explained
	}
	advice := "See the build's log above."
	if explained.File != "" {
		advice = fmt.Sprintf("See the build's log above, and %s:%d", explained.File, explained.Line)
	}
	unseen := strings.Join(slices.DeleteFunc(lines, isShown), "\n")
	explained.Brief = step.Name + ": " + locate(unseen, step.archive.Listing, explained) + "\n" + advice
	return explained
}

// locate rewrites the paths in a tool's message, which are relative to the package, so that they lead to the user's files
// from the working directory. The first becomes the error's position, unless it has one.
func locate(message string, listing pack.Listing, located *failure.Error) string {
	return sourcePosition.ReplaceAllStringFunc(message, func(position string) string {
		parts := sourcePosition.FindStringSubmatch(position)
		name := path.Clean(parts[1])
		if !slices.ContainsFunc(listing.Files, func(file pack.File) bool { return file.Name == name }) {
			return position
		}
		local := project.DisplayPath(filepath.Join(listing.Folder, filepath.FromSlash(name)))
		if located.File == "" {
			located.File = local
			located.Line, _ = strconv.Atoi(parts[3])
		}
		return local + parts[2] + parts[3]
	})
}
