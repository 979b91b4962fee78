package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
)

// routeTable is a console that knows of each function only its route, and lets no two have the same.
type routeTable struct {
	mu     sync.Mutex
	routes map[string]string
	writes []string
	// broken is the function whose code does not load.
	broken string
}

// newRouteTable takes the routes that are deployed and those of the file, each as "name=route name=route".
// A function named theirs is of another project.
func newRouteTable(t *testing.T, deployed, wanted string) (*user, *routeTable) {
	var lines []string
	for pair := range strings.FieldsSeq(wanted) {
		name, route, _ := strings.Cut(pair, "=")
		lines = append(lines, strings.Replace(fmt.Sprintf("%s: {language: go, entrypoint: H, access: public, route: %s}", name, route), ", route: }", "}", 1))
	}
	u := newProject(t, lines...)
	u.write("main.go", "")
	table := &routeTable{routes: map[string]string{}}
	for pair := range strings.FieldsSeq(deployed) {
		name, route, _ := strings.Cut(pair, "=")
		table.routes[name] = route
	}
	for route, answer := range map[string]func(string, api.Settings) http.HandlerFunc{
		"GET /function-summaries": table.list, "GET /functions/{name}": table.get, "POST /functions/{name}/preview": table.preview,
		"PUT /functions/{name}": table.put, "DELETE /functions/{name}": table.remove,
	} {
		u.handle(route, func(w http.ResponseWriter, r *http.Request) {
			var settings api.Settings
			if json.NewDecoder(r.Body).Decode(&settings) != nil && r.Method == http.MethodPut {
				t.Error("the preview has asked for no code")
			}
			settings.Route = cmp.Or(settings.Route, "/default/"+r.PathValue("name"))
			table.mu.Lock()
			defer table.mu.Unlock()
			answer(r.PathValue("name"), settings)(w, r)
		})
	}
	for _, route := range []string{"GET /functions/{name}/releases", "GET /httptriggers", "GET /timetriggers"} {
		u.answer(route, ok("[]"))
	}
	return u, table
}

func (table *routeTable) summary(name string) string {
	project := cmp.Or(map[string]string{"theirs": "blog"}[name], "shop")
	return fmt.Sprintf(`{"name": %q, "route": %q, "access": "public", "project": %q}`, name, table.routes[name], project)
}

func (table *routeTable) list(string, api.Settings) http.HandlerFunc {
	var all []string
	for name := range table.routes {
		all = append(all, table.summary(name))
	}
	return ok("[" + strings.Join(all, ",") + "]")
}

func (table *routeTable) get(name string, _ api.Settings) http.HandlerFunc {
	if table.routes[name] == "" {
		return refusal(http.StatusNotFound, "no such function")
	}
	return ok(table.summary(name))
}

func (table *routeTable) conflict(name, route string) http.HandlerFunc {
	for other, theirs := range table.routes {
		if other != name && theirs == route {
			return refusal(http.StatusConflict, fmt.Sprintf("another of your functions has the route %s, namely %s; choose another", route, other))
		}
	}
	return nil
}

func (table *routeTable) preview(name string, settings api.Settings) http.HandlerFunc {
	if refused := table.conflict(name, settings.Route); refused != nil {
		return refused
	}
	switch table.routes[name] {
	case settings.Route:
		return ok(`{"action": "none"}`)
	case "":
		return ok(`{"action": "create"}`)
	default:
		return ok(`{"action": "update", "changes": [{"field": "route"}]}`)
	}
}

func (table *routeTable) put(name string, settings api.Settings) http.HandlerFunc {
	if refused := table.conflict(name, settings.Route); refused != nil {
		return refused
	}
	if name == table.broken {
		return refusal(http.StatusUnprocessableEntity, "the code failed to load")
	}
	table.routes[name] = settings.Route
	table.writes = append(table.writes, strings.TrimSuffix(name+"="+settings.Route+":"+settings.Access, ":public"))
	return ok(table.summary(name))
}

func (table *routeTable) remove(name string, _ api.Settings) http.HandlerFunc {
	delete(table.routes, name)
	table.writes = append(table.writes, "-"+name)
	return ok("{}")
}

func (table *routeTable) written() string {
	table.mu.Lock()
	defer table.mu.Unlock()
	return regexp.MustCompile(`staged-\w+`).ReplaceAllString(strings.Join(table.writes, " "), "staged")
}

func (table *routeTable) breakCodeOf(name string) {
	table.mu.Lock()
	defer table.mu.Unlock()
	table.broken = name
}

func TestARouteIsHandedOverAsLateAsItCanBe(t *testing.T) {
	for _, c := range []struct{ deployed, wanted, plan, writes string }{
		{"old=/a", "new=/a other=/b", "takes the route /a from old, which is deleted", "new=/default/new:private other=/b -old new=/a"},
		{"old=/a", "new=/a old=/b", "takes the route /a from old, which moves", "new=/default/new:private old=/b new=/a"},
		{"a=/1 b=/2 c=/3 gone=/9", "a=/2 b=/3 c=/4", "route: /1 -> /2", "c=/4 b=/3 a=/2 -gone"},
		{"old=/default/new", "new=", "from old", "new=/staged:private -old new=/default/new"},
	} {
		t.Run(c.wanted, func(t *testing.T) {
			u, table := newRouteTable(t, c.deployed, c.wanted)
			assert.Contains(t, u.run("deploy --prune --dry-run").expect(t, 0, "").stdout, c.plan)
			u.run("deploy --prune --yes").expect(t, 0, "")
			assert.Equal(t, c.writes, table.written())
		})
	}
}

func TestAHandoverThatFailsLeavesTheRouteServedAndGoesOnLater(t *testing.T) {
	u, table := newRouteTable(t, "old=/a", "new=/a other=/b")
	table.breakCodeOf("new")
	u.run("deploy --prune --yes").expect(t, 4, "Left as they were, since new failed: other, old")
	assert.Empty(t, table.written())
	table.breakCodeOf("other")
	u.run("deploy --prune --yes").expect(t, 4, "new is deployed, but does not have the route /a yet")
	assert.Equal(t, "new=/default/new:private", table.written())
	table.breakCodeOf("")
	u.run("deploy --prune --yes").expect(t, 0, "")
	assert.Equal(t, "new=/default/new:private other=/b -old new=/a", table.written())
}

func TestARouteThatIsNotGivenUpIsRefusedWithWhatToRun(t *testing.T) {
	for _, c := range []struct{ deployed, wanted, command, cause string }{
		{"old=/a", "new=/a", "deploy", "belongs to old, which is no longer in fission.yaml; to delete it and hand its route over, run fission-mt deploy --prune"},
		{"old=/a", "new=/a old=/b", "deploy new", "run fission-mt deploy old new"},
		{"old=/default/old", "new=/default/old old=", "deploy", "belongs to old, which keeps it"},
		{"theirs=/a", "new=/a", "deploy --prune --yes", "of the project blog; choose another route, or run fission-mt delete theirs"},
		{"a=/1 b=/2", "a=/2 b=/1", "deploy", "cannot swap routes"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			u, table := newRouteTable(t, c.deployed, c.wanted)
			u.run(c.command).expect(t, 1, c.cause)
			assert.Empty(t, table.written())
		})
	}
}
