package api

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/fission-mt/fission-mt/internal/archive"
	"github.com/fission-mt/fission-mt/pkg/console/internal/input"
	"github.com/fission-mt/fission-mt/pkg/console/internal/manifest"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
)

var zipMark = regexp.MustCompile("PK(\x03\x04|\x05\x06)")

// source is the code of a deploy. The zero value leaves a function's code as it is.
type source struct {
	code    *objects.Code
	content *io.SectionReader
	// uninstalled lists the languages for which it names dependencies that it does not hold.
	uninstalled []string
	// basedOn is the ETag of the function whose code it was made from, if it was.
	basedOn string
}

func codeSource(code string, maxSize int64) (source, error) {
	switch {
	case int64(len(code)) > maxSize:
		return source{}, problem.TooLarge("the code", maxSize)
	case strings.TrimSpace(strings.TrimPrefix(code, "\uFEFF")) == "":
		return source{}, problem.Invalid("code: it is blank")
	case zipMark.MatchString(code[:min(len(code), 8)]):
		// The agent would unpack it, past all our checks.
		return source{}, problem.Invalid("code: it is a zip; send that as the file archive of a form")
	}
	return source{code: &objects.Code{Digest: objects.FileDigest([]byte(code))}, content: io.NewSectionReader(strings.NewReader(code), 0, int64(len(code)))}, nil
}

// uploadSource packs the files anew, so that an agent gets only what was checked.
func uploadSource(r *server.Request, file input.Upload) (source, error) {
	zipped, err := r.CleanZip(file)
	if err != nil {
		return source{}, err
	}
	return zipSource(zipped, file.Name), nil
}

// zipSource does not hold on to the list of files, which can take megabytes for as long as the deploy lasts.
func zipSource(zipped *archive.Zip, name string) source {
	return source{
		code:    &objects.Code{Digest: zipped.Digest(), ArchiveName: fmt.Sprintf("%.255s", cmp.Or(name, "archive.zip"))},
		content: io.NewSectionReader(zipped.ReaderAt, 0, zipped.Size()), uninstalled: manifest.Uninstalled(zipped),
	}
}
