package api

import (
	"cmp"
	"regexp"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

var nameForm = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,55}[a-z0-9])?$`)

// Settings are what every deploy takes besides its code, in JSON and as a form. It is exported, like those in it, for the
// schema's generator alone.
type Settings struct {
	Name        string `json:"name,omitempty" maxLength:"253" doc:"Required to create with POST: at most 57 lower-case letters, digits and inner hyphens. It cannot be changed"`
	Language    string `json:"language,omitempty" enum:"nodejs,python,go,php,ruby"`
	Environment string `json:"environment,omitempty" maxLength:"253" doc:"In place of language"`

	Entrypoint *string           `json:"entrypoint,omitempty" nullable:"true" maxLength:"256" pattern:"^[^\\x00-\\x20\\x7f]*$" patternDescription:"a name such as main.handler, without spaces" doc:"Empty brings back the default, which for python is main.main"`
	Timeout    int               `json:"timeout,omitempty" minimum:"1" maximum:"3600" doc:"In seconds; by default 60"`
	Memory     string            `json:"memory,omitempty" example:"256Mi" doc:"By default the language's"`
	Env        map[string]string `json:"env,omitempty" doc:"Variables"`
	Secrets    []string          `json:"secrets,omitempty" doc:"Names of your secrets, each of which becomes a variable"`

	Route   string        `json:"route,omitempty" maxLength:"256" example:"/orders/{id}" doc:"May hold {name} parts, and end in /*. By default /<first 12 hex digits of the namespace>/<name>"`
	Methods []string      `json:"methods,omitempty" maxItems:"16" doc:"By default GET"`
	Access  string        `json:"access,omitempty" enum:"private,public" doc:"By default private. Anyone may call a public function at its url"`
	CORS    *objects.CORS `json:"cors,omitempty"`

	TTL       string    `json:"ttl,omitempty" example:"12h" doc:"A positive number and m, h or d. The function is deleted when it runs out"`
	ExpiresAt time.Time `json:"expires_at,omitzero" doc:"In place of ttl, which outranks it"`
	InProject
	Reported
}

// InProject is a setting of functions and time triggers.
type InProject struct {
	Project string `json:"project,omitempty" maxLength:"63" pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$" patternDescription:"lower-case letters, digits and inner hyphens" doc:"Names the project whose file describes it. Left out, it stays"`
}

// Reported is what a GET of a function tells besides its settings. These fields have no type and are ignored, so that
// what a GET returns can be edited and sent back.
type Reported struct {
	Namespace       any `json:"namespace,omitempty" readOnly:"true"`
	Package         any `json:"package,omitempty" readOnly:"true"`
	URL             any `json:"url,omitempty" readOnly:"true"`
	Release         any `json:"release,omitempty" readOnly:"true"`
	State           any `json:"state,omitempty" readOnly:"true"`
	Error           any `json:"error,omitempty" readOnly:"true"`
	Warning         any `json:"warning,omitempty" readOnly:"true"`
	CreatedAt       any `json:"created_at,omitempty" readOnly:"true"`
	UpdatedAt       any `json:"updated_at,omitempty" readOnly:"true"`
	SourceType      any `json:"source_type,omitempty" readOnly:"true"`
	ArchiveFilename any `json:"archive_filename,omitempty" readOnly:"true"`
	ETag            any `json:"etag,omitempty" readOnly:"true"`
	Raw             any `json:"raw,omitempty" readOnly:"true"`
}

// functionName is the one in the path, if there is one, or else the one in the body.
func (s Settings) functionName(inPath string, mode objects.Mode) (string, error) {
	name := cmp.Or(inPath, s.Name)
	switch {
	case s.Name != "" && s.Name != name:
		return "", problem.Invalid("name: a function cannot be renamed; leave it out, or create another and delete this one")
	case mode != objects.UpdateOnly && !nameForm.MatchString(name):
		return "", problem.Invalid("name: it is required, and has at most 57 lower-case letters, digits and inner hyphens")
	default:
		return name, nil
	}
}

// edit validates the fields.
func (s Settings) edit(now time.Time) (objects.Edit, error) {
	edit := objects.Edit{Environment: s.Environment, Entrypoint: s.Entrypoint, Timeout: s.Timeout, Env: s.Env, Project: s.Project}
	if s.Access != "" {
		edit.Public = new(s.Access == "public")
	}
	var errs [7]error
	edit.TTL, errs[0] = parseTTL(s.TTL)
	edit.Route, errs[1] = parseRoute(s.Route)
	edit.Methods, errs[2] = parseMethods(s.Methods)
	edit.Memory, errs[3] = parseMemory(s.Memory)
	edit.Secrets, errs[4] = parseSecretNames(s.Secrets)
	edit.CORS, errs[5] = parseCORS(s.CORS)
	if s.TTL == "" {
		edit.Expires, errs[6] = parseExpiry(s.ExpiresAt, now)
	}
	return edit, cmp.Or(cmp.Or(errs[:]...), checkEnv(s.Env))
}
