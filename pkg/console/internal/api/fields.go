package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/archive"
	"github.com/fission-mt/fission-mt/pkg/console/internal/functions"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/internal/invoke"
)

// The rules of fields that a schema cannot state.

const (
	methodsField = "methods"
	day          = 24 * time.Hour
	longestTTL   = 3650 * day
)

var (
	ttlForm   = regexp.MustCompile(`^(\d+(?:\.\d+)?)([mhd])$`)
	zipMark   = regexp.MustCompile("PK(\x03\x04|\x05\x06)")
	routeForm = regexp.MustCompile(`^(/[\pL\pN._~:@+=,-]+)+$`)
)

func parseTTL(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	var length float64
	if parts := ttlForm.FindStringSubmatch(text); parts != nil {
		count, _ := strconv.ParseFloat(parts[1], 64)
		length = count * float64(map[string]time.Duration{"m": time.Minute, "h": time.Hour, "d": day}[parts[2]])
	}
	if length < 1 || length > float64(longestTTL) {
		return 0, problem.Invalid("ttl: write a positive number and m, h or d, such as 30m, 12h or 7d; at most %dd", longestTTL/day)
	}
	return time.Duration(length), nil
}

func checkExpiry(at time.Time) error {
	if left := time.Until(at); left <= 0 || left > longestTTL {
		return problem.Invalid("expires_at: it is in the past, or more than %d days ahead", longestTTL/day)
	}
	return nil
}

// normalRoute lets a route be typed without its first slash, or with a last one.
func normalRoute(text string) string {
	return "/" + strings.TrimSuffix(strings.TrimPrefix(text, "/"), "/")
}

func parseRoute(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	route := normalRoute(text)
	if !routeForm.MatchString(route) || path.Clean(route) != route {
		return "", problem.Invalid("route: write a plain path such as /shop/orders, of letters, digits and . _ ~ : @ + = , - with no template, query or dot segment")
	}
	return route, nil
}

func parseMethods(given []string) (methods []string, err error) {
	known := invoke.Methods()
	for _, method := range given {
		switch method = strings.ToUpper(strings.TrimSpace(method)); {
		case method == "", slices.Contains(methods, method):
		case slices.Contains(known, method):
			methods = append(methods, method)
		default:
			return nil, problem.Invalid("methods: %.20q is none of %s", method, strings.Join(known, ", "))
		}
	}
	return methods, nil
}

func (s *server) codeSource(code string) (functions.Source, error) {
	switch {
	case int64(len(code)) > s.Limits.Code:
		return functions.Source{}, tooLarge("the code", s.Limits.Code)
	case strings.TrimSpace(strings.TrimPrefix(code, "\uFEFF")) == "":
		return functions.Source{}, problem.Invalid("code: it is blank")
	case zipMark.MatchString(code[:min(len(code), 8)]):
		// The fetcher would unpack it, past all our checks.
		return functions.Source{}, problem.Invalid("code: it is a zip; send that as the file archive of a form")
	}
	return functions.Source{Content: []byte(code)}, nil
}

func (s *server) unpack(file upload) ([]archive.File, error) {
	files, err := archive.Read(file.Content, s.Limits.Archive)
	if errors.Is(err, archive.ErrTooLarge) {
		return nil, problem.New(http.StatusRequestEntityTooLarge, "archive: %v", err)
	} else if err != nil {
		return nil, problem.Invalid("archive: %v", err)
	}
	return files, nil
}

// archiveSource packs the files anew, so that a fetcher gets only what was checked.
func (s *server) archiveSource(file upload) (functions.Source, error) {
	files, err := s.unpack(file)
	if err != nil {
		return functions.Source{}, err
	}
	content, err := archive.Pack(files)
	if err != nil {
		return functions.Source{}, problem.Invalid("archive: %v", err)
	}
	name := file.Name[strings.LastIndex(file.Name, `\`)+1:]
	return functions.Source{Content: content, ArchiveName: fmt.Sprintf("%.255s", cmp.Or(name, "archive.zip"))}, nil
}
