package importer

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/exportfile"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant"
	"github.com/fission-mt/fission-mt/cmd/fission-migrate/internal/tenant/tenanttest"
	"github.com/fission-mt/fission-mt/internal/annotation"
)

const consoleTenant = "fission-0123456789abcdef"

type values = map[string]string

// scene is a file, an install and an operator's options, between which nothing stands until a test changes them.
type scene struct {
	t       *testing.T
	file    exportfile.File
	target  target
	options Options
}

func newScene(t *testing.T) *scene {
	s := &scene{t: t, file: exportfile.File{ID: "this"}}
	s.file.Manifest.Tenant = tenant.Tenant{Name: tenanttest.Namespace, Annotations: values{annotation.Owner: "acme"}}
	s.holds(tenant.Secrets, "s", ``)
	s.holds(tenant.Functions, "f", ``)
	s.target.Tenancy.InstallNamespace, s.target.Tenancy.StaticNamespaces = "fission", []string{"default"}
	s.target.Profiles, s.target.Console = []string{"console", "default", "small"}, true
	return s
}

func (s *scene) holds(kind *tenant.Kind, name, fields string) {
	s.file.Objects = append(s.file.Objects, tenanttest.Object(s.t, kind, name, fields))
}

func (s *scene) asks(key, value string) { s.file.Manifest.Tenant.Annotations[key] = value }

func (s *scene) ofConsole() {
	s.file.Manifest.Tenant.Name, s.file.Manifest.Tenant.Console = consoleTenant, true
	s.asks(annotation.Profile, "console")
	s.asks("fission.io/route-prefixes", "/0123456789ab")
}

// exists gives the install the namespace, with one object, and has the operator choose it.
func (s *scene) exists(annotations values, kind *tenant.Kind, name string) {
	s.options.Name = tenanttest.Namespace
	s.target.namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}}
	s.target.content = []tenant.Object{tenanttest.Object(s.t, kind, name, ``)}
}

func (s *scene) plan() *Plan {
	t, err := tenantOf(&s.file, s.options)
	require.NoError(s.t, err)
	return newPlan(&s.file, t, s.target, s.options, time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC))
}

func TestWhatAnImportRefuses(t *testing.T) {
	const storedHere = `spec: {deployment: {url: "http://storagesvc.fission/v1/archive?id=a"}}`
	for name, c := range map[string]struct {
		arrange func(*scene)
		refusal string
	}{
		"a new tenant":          {func(*scene) {}, ""},
		"a new console tenant":  {(*scene).ofConsole, ""},
		"the install namespace": {func(s *scene) { s.options.Name = "fission" }, "cannot be a tenant here"},
		"one of Kubernetes":     {func(s *scene) { s.options.Name = "kube-system" }, "cannot be a tenant here"},
		"a name of the console": {func(s *scene) { s.options.Name = consoleTenant }, "kept for a console tenant"},
		"one being deleted": {func(s *scene) {
			s.exists(nil, tenant.Secrets, "other")
			s.target.namespace.DeletionTimestamp = &metav1.Time{}
		}, "is being deleted"},

		"a Secret of another name":   {func(s *scene) { s.exists(nil, tenant.Secrets, "other") }, ""},
		"a Secret of the same name":  {func(s *scene) { s.exists(nil, tenant.Secrets, "s") }, "other content: Secret s."},
		"a Function of another name": {func(s *scene) { s.exists(nil, tenant.Functions, "g") }, "other content: Function g."},
		"half of this import":        {func(s *scene) { s.exists(values{importingAnnotation: "this"}, tenant.Functions, "f") }, ""},
		"half of another import":     {func(s *scene) { s.exists(values{importingAnnotation: "other"}, tenant.Functions, "f") }, "other content: Function f."},
		"this import, with more since": {func(s *scene) {
			s.exists(values{importedAnnotation: "this"}, tenant.Functions, "g")
			s.target.content = append(s.target.content, s.file.Objects...)
		}, ""},
		"this import, with less since": {func(s *scene) { s.exists(values{importedAnnotation: "this"}, tenant.Secrets, "s") }, "gone since that import: Function f."},
		"another owner's namespace":    {func(s *scene) { s.exists(values{annotation.Owner: "rival"}, tenant.Secrets, "other") }, `"rival", and the file has "acme"`},

		"a static namespace that the file chose":    {func(s *scene) { s.file.Manifest.Tenant.Name = "default" }, "--accept-grants"},
		"an existing namespace that the file chose": {func(s *scene) { s.target.namespace = &corev1.Namespace{} }, "--accept-grants"},
		"a profile":               {func(s *scene) { s.asks(annotation.Profile, "small") }, "--accept-grants"},
		"a quota":                 {func(s *scene) { s.asks(annotation.Quota, "pods=900") }, "--accept-grants"},
		"a host":                  {func(s *scene) { s.asks("fission.io/hosts", "*") }, "--accept-grants"},
		"a host that is accepted": {func(s *scene) { s.asks("fission.io/hosts", "*"); s.options.AcceptGrants = true }, ""},
		"a host that is dropped": {func(s *scene) {
			s.asks("fission.io/hosts", "*")
			s.options.Annotations = values{"fission.io/hosts": ""}
		}, ""},
		"more than the console's prefix": {func(s *scene) { s.ofConsole(); s.asks("fission.io/route-prefixes", "/0123456789ab /") }, "--accept-grants"},
		"another's prefix": {func(s *scene) {
			s.ofConsole()
			s.target.others = []corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "team-b", Annotations: values{"fission.io/route-prefixes": "/b,0123456789ab/"}}}}
		}, "reserved for the namespace team-b"},
		"a profile that is missing": {func(s *scene) {
			s.asks(annotation.Profile, "gold")
			s.options.AcceptGrants = true
		}, `no profile "gold". Add it, or choose one of console, default, small`},
		"a profile in its place": {func(s *scene) {
			s.asks(annotation.Profile, "gold")
			s.options.Annotations = values{annotation.Profile: "small"}
		}, ""},

		"an archive of this install": {func(s *scene) { s.holds(tenant.Packages, "p", storedHere) }, "deployment archive of Package p: it is not in the file"},
		"an archive in the file": {func(s *scene) {
			s.holds(tenant.Packages, "p", storedHere)
			s.file.Archives = map[string]*io.SectionReader{"http://storagesvc.fission/v1/archive?id=a": {}}
		}, ""},
		"a misspelt image": {func(s *scene) { s.options.Images = values{"olt": "new"} }, `No image begins with "olt"`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c.arrange(s)
			if refusals := s.plan().Refusals; c.refusal == "" {
				assert.Empty(t, refusals)
			} else if assert.Len(t, refusals, 1) {
				assert.Contains(t, refusals[0], c.refusal)
			}
		})
	}
}

func TestOptionsThatAreRefused(t *testing.T) {
	s := newScene(t)
	s.ofConsole()
	_, err := tenantOf(&s.file, Options{Name: "team-b"})
	assert.ErrorContains(t, err, "a console tenant cannot take another name")
	_, err = tenantOf(&s.file, Options{Annotations: values{"fission.io/shared-archives": "a"}})
	assert.ErrorContains(t, err, `does not set the annotation "fission.io/shared-archives"`)
}

func TestImagesAreReplacedAndListed(t *testing.T) {
	s := newScene(t)
	s.ofConsole()
	s.holds(tenant.Environments, "own", `spec: {runtime: {image: old/node, podspec: {nodeSelector: {image: old/label}, containers: [{image: other/proxy}]}}, builder: {image: old/builder}}`)
	s.holds(tenant.Environments, "python-env", `metadata: {annotations: {fission-console/spec: a}}, spec: {runtime: {image: old/python}}`)
	s.holds(tenant.Packages, "p", `spec: {deployment: {oci: {image: old/code}}}`)
	s.options.Images = values{"old/": "new/", "old/builder": "special/builder"}
	p := s.plan()
	assert.Equal(t, []string{`"new/code"`, `"new/node"`, `"new/python", unless the console has another for that language`, `"other/proxy"`, `"special/builder"`}, p.Images)
	want := `spec: {runtime: {image: new/node, podspec: {nodeSelector: {image: old/label}, containers: [{image: other/proxy}]}}, builder: {image: special/builder}}`
	assert.Equal(t, tenanttest.Object(t, tenant.Environments, "own", want).Object["spec"], p.objects[2].Object["spec"])

	s.target.Console = false
	p = s.plan()
	assert.Contains(t, p.Images, `"new/python"`)
	assert.Contains(t, strings.Join(p.Warnings, ""), "The console is off")
}

func TestAnImportWarnsOfWhatWillDiffer(t *testing.T) {
	s := newScene(t)
	s.ofConsole()
	s.target.routeLocks = values{"/orders/{}": "rival", "/files/*": "rival", "/own": consoleTenant}
	s.holds(tenant.Functions, "expired", `metadata: {annotations: {fission-console/expires-at: "2027-01-01T00:00:00Z"}}`)
	s.holds(tenant.Functions, "alive", `metadata: {annotations: {fission-console/expires-at: "2027-01-03T00:00:00Z"}}`)
	s.holds(tenant.HTTPTriggers, "orders", `spec: {relativeurl: "/orders/{id}"}`)
	s.holds(tenant.HTTPTriggers, "files", `spec: {prefix: /files}`)
	s.holds(tenant.HTTPTriggers, "own", `spec: {relativeurl: /own}`)
	s.holds(tenant.Canaries, "c", ``)
	assert.Regexp(t, `^Function expired expired .*\n.*HTTPTrigger orders is taken by the tenant rival.*\n.*HTTPTrigger files is taken.*\nCanaryConfig c will have no effect.*$`,
		strings.Join(s.plan().Warnings, "\n"))

	s = newScene(t)
	s.file.Manifest.Tenant.Suspended = true
	assert.Empty(t, s.plan().Warnings)
	s.options.Name = "default"
	assert.Equal(t, []string{"The tenant was suspended, but the namespace default is served here, so its routes and schedules will run."}, s.plan().Warnings)
}

func TestOnlyRoutesThatMayOverlapMustKeepTheirAges(t *testing.T) {
	template := tenanttest.Object(t, tenant.HTTPTriggers, "m", `spec: {relativeurl: "/items/{id}"}`)
	for fields, want := range map[string]bool{
		`spec: {relativeurl: /items/new}`:                    true,
		`spec: {relativeurl: "/{any}/1"}`:                    true,
		`spec: {relativeurl: /orders/new}`:                   false,
		`spec: {relativeurl: /items/new, host: example.com}`: false,

		`spec: {relativeurl: /items/new}, metadata: {annotations: {fission.io/route-priority: "1"}}`: false,
		`spec: {relativeurl: /items/new}, metadata: {annotations: {fission.io/visibility: private}}`: false,
	} {
		assert.Equal(t, want, wouldOutrank(tenanttest.Object(t, tenant.HTTPTriggers, "a", fields), template), fields)
		assert.False(t, wouldOutrank(tenanttest.Object(t, tenant.HTTPTriggers, "z", fields), template), fields)
	}
}
