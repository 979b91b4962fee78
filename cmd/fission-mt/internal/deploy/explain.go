package deploy

import (
	"errors"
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
	case failure.KindOf(err) == failure.BrokenCode:
		return locate(step.Name, err, step.archive.Listing)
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

// locate rewrites the paths in a tool's message, which are the pod's, so that they lead to the user's files from the
// working directory. The first becomes the error's own position.
func locate(function string, err error, listing pack.Listing) error {
	located := &failure.Error{Kind: failure.BrokenCode}
	message := sourcePosition.ReplaceAllStringFunc(err.Error(), func(position string) string {
		parts := sourcePosition.FindStringSubmatch(position)
		name, found := findFile(parts[1], listing.Files)
		if !found {
			return position
		}
		local := project.DisplayPath(filepath.Join(listing.Folder, filepath.FromSlash(name)))
		if located.File == "" {
			located.File = local
			located.Line, _ = strconv.Atoi(parts[3])
		}
		return local + parts[2] + parts[3]
	})
	located.Err = errors.New(function + ": " + message)
	return located
}

// findFile takes a path relative to the package. That is the folder or, if all its code lies in one subfolder, that one.
func findFile(inPod string, files []pack.File) (name string, found bool) {
	inPod = path.Clean(inPod)
	if slices.ContainsFunc(files, func(file pack.File) bool { return file.Name == inPod }) {
		return inPod, true
	}
	i := slices.IndexFunc(files, func(file pack.File) bool {
		_, below, _ := strings.Cut(file.Name, "/")
		return below == inPod
	})
	if i < 0 {
		return "", false
	}
	return files[i].Name, true
}
