package project

import (
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
)

// The console's limits on names.
const (
	MaxFunctionName = 57
	maxName         = 63
)

var nameForm = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)

// IsName reports whether the console takes it as a name of at most that length.
func IsName(name string, limit int) bool { return nameForm.MatchString(name) && len(name) <= limit }

// Parse takes the file's path, for messages, and its content.
func Parse(file string, content []byte) (*Project, error) {
	root, err := parseYAML(file, content)
	if err != nil {
		return nil, err
	}
	p := &parser{decoder: newDecoder(file), project: &Project{File: file}, routes: map[string]string{}, triggers: map[string]string{}}
	p.parseProject(field{name: "the file", line: root.Line, node: root})
	if p.err != nil {
		return nil, p.err
	}
	return p.project, nil
}

// parser knows the keys of the file.
type parser struct {
	*decoder
	project *Project
	// routes and triggers name the function that has each. The console previews one function at a time, and so would
	// notice a clash between two only after it had deployed the first.
	routes, triggers map[string]string
}

func (p *parser) parseProject(file field) {
	hasFunctions := false
	p.object(file, keys{
		"project": func(f field) {
			p.project.Name = p.text(f)
			p.checkName(f.line, "project", p.project.Name, maxName)
		},
		"functions": func(f field) {
			hasFunctions = true
			for _, function := range p.entries(f) {
				p.parseFunction(function)
			}
		},
	})
	if p.project.Name == "" {
		p.failf(file.line, "the file lacks the project's name; add a line such as project: shop")
	}
	if !hasFunctions {
		p.failf(file.line, "the file lacks the key functions")
	}
	for _, function := range p.project.Functions {
		function.Settings.Project = p.project.Name
	}
}

func (p *parser) parseFunction(entry field) {
	p.checkName(entry.line, "function", entry.name, MaxFunctionName)
	function := &Function{Name: entry.name, Path: ".", lines: map[string]int{"": entry.line}}
	s := &function.Settings
	lines := p.object(entry, keys{
		"language":    func(f field) { s.Language = p.text(f) },
		"environment": func(f field) { s.Environment = p.text(f) },
		"path":        func(f field) { function.Path = p.parsePath(f) },
		"entrypoint":  func(f field) { s.Entrypoint = p.text(f) },
		"route":       func(f field) { s.Route = p.parseRoute(function, f) },
		"methods":     func(f field) { s.Methods = p.list(f) },
		"access":      func(f field) { s.Access = p.text(f) },
		"cors":        func(f field) { p.parseCORS(function, f) },
		"env":         func(f field) { p.parseEnv(function, f) },
		"secrets":     func(f field) { s.Secrets = p.list(f) },
		"memory":      func(f field) { s.Memory = p.text(f) },
		"timeout":     func(f field) { s.Timeout = p.parseSeconds(f) },
		"schedules": func(f field) {
			for _, schedule := range p.entries(f) {
				p.parseSchedule(function, schedule)
			}
		},
	})
	function.addLines("", lines)
	if s.Language == "" && s.Environment == "" {
		p.failf(entry.line, "the function %s lacks its language; add a line such as language: python below it, indented further", entry.name)
	}
	p.project.Functions = append(p.project.Functions, function)
}

func (f *Function) addLines(prefix string, lines map[string]int) {
	for key, line := range lines {
		f.lines[prefix+key] = line
	}
}

func (p *parser) checkName(line int, what, name string, limit int) {
	if !IsName(name, limit) {
		p.failf(line, "%.80q cannot be the name of a %s; write up to %d lower-case letters, digits and inner hyphens", name, what, limit)
	}
}

// parsePath takes the separators of Windows too, so that one file serves a whole team.
func (p *parser) parsePath(f field) string {
	folder := path.Clean(strings.ReplaceAll(p.text(f), `\`, "/"))
	if !filepath.IsLocal(folder) || strings.Contains(folder, ":") {
		p.failf(f.line, "path must be a folder inside the project, such as src/api, and %.80q is not", folder)
	}
	return folder
}

func (p *parser) parseRoute(function *Function, f field) string {
	route := p.text(f)
	if other, taken := p.routes[strings.Trim(route, "/")]; taken {
		p.failf(f.line, "the function %s has the route %s too; give each its own", other, route)
	}
	p.routes[strings.Trim(route, "/")] = function.Name
	return route
}

func (p *parser) parseSeconds(f field) int {
	given := p.text(f)
	if seconds, err := strconv.Atoi(given); err == nil && seconds > 0 {
		return seconds
	}
	length, err := time.ParseDuration(given)
	if err != nil || length <= 0 || length%time.Second != 0 {
		p.failf(f.line, "%s must be whole seconds, such as 30, 30s or 5m, and %.40q is not", f.name, given)
	}
	return int(length / time.Second)
}

func (p *parser) parseCORS(function *Function, entry field) {
	cors := &api.CORS{}
	function.Settings.CORS = cors
	function.addLines("cors.", p.object(entry, keys{
		"origins":     func(f field) { cors.Origins = p.list(f) },
		"headers":     func(f field) { cors.Headers = p.list(f) },
		"credentials": func(f field) { cors.Credentials = p.boolean(f) },
	}))
}

func (p *parser) parseEnv(function *Function, entry field) {
	function.Settings.Env = map[string]string{}
	for _, variable := range p.entries(entry) {
		if p.resolve(variable).Kind != yaml.ScalarNode {
			p.failf(variable.line, "the value of %s must be a text; put it in single quotes", variable.name)
		}
		function.Settings.Env[variable.name] = p.text(variable)
		function.lines["env."+variable.name] = variable.line
	}
}

func (p *parser) parseSchedule(function *Function, entry field) {
	// A tenant's time triggers share one set of names.
	spec := api.ScheduleSpec{Name: function.Name + "-" + entry.name}
	p.checkName(entry.line, "schedule of "+function.Name, entry.name, maxName-len(function.Name)-1)
	if other, taken := p.triggers[spec.Name]; taken {
		p.failf(entry.line, "this schedule and one of the function %s would both be named %s; rename one", other, spec.Name)
	}
	p.triggers[spec.Name] = function.Name
	lines := p.object(entry, keys{
		"cron":    func(f field) { spec.Cron = p.text(f) },
		"method":  func(f field) { spec.Method = p.text(f) },
		"subpath": func(f field) { spec.Subpath = p.text(f) },
	})
	if spec.Cron == "" {
		p.failf(entry.line, `the schedule %s lacks its cron; add a line such as cron: "0 3 * * *" below it, indented further`, entry.name)
	}
	function.lines["schedules."+spec.Name] = entry.line
	function.addLines("schedules."+spec.Name+".", lines)
	function.Schedules = append(function.Schedules, spec)
}
