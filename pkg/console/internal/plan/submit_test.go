package plan

import (
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/internal/reason"
	"github.com/fission-mt/fission-mt/pkg/internal/wellknown"
)

func TestSubmitOfANewFunction(t *testing.T) {
	first := []string{"create packages/f-pkg"}
	after := func(writes ...string) []string { return append(writes, first...) }
	full := func(given func(*world), r Resource) func(*world) {
		return steps(given, func(w *world) { w.limit(r, 1) })
	}
	runCases(t, map[string]planCase{
		"a script":                  {want: first},
		"a chosen route":            {options: with(at("/shop")), want: after("create lock/shop")},
		"a route below its prefix":  {options: with(at("/0123456789ab/shop")), want: first},
		"dependencies":              {options: with(dependencies), want: after("create environments/python-build")},
		"a compiled language":       {options: with(language("go")), want: after("create environments/go-env")},
		"an operator's environment": {given: func(w *world) { w.addEnvironment("own") }, options: with(environment("own"), dependencies), want: first},
		"unused objects hold its names and all of the quota": {
			given: func(w *world) {
				w.deploy("f", at("/shop"))
				w.disown()
				w.Remove(Functions, "f")
				w.limit(Packages, 1)
			},
			options: with(at("/shop")), want: after("delete httptriggers/f-route", "delete packages/f-pkg"),
		},
		"Kubernetes has yet to collect a predecessor's parts": {
			given: func(w *world) {
				w.deploy("f")
				w.submit("f")
				w.schedule("t", "f")
				w.apply(w.planDelete("f"))
			},
			want: after("delete httptriggers/f-route", "delete timetriggers/t", "delete packages/f-pkg", "delete packages/f-pkg-2"),
		},
		"its first release has failed": {given: steps(begun("f"), func(w *world) { w.fail("f") }), want: after("delete packages/f-pkg")},

		"the name is taken":               {given: deployed("f"), options: with(mode(objects.CreateOnly)), refusal: `409 the name "f" is taken`},
		"the name is about to be":         {given: begun("f"), options: with(mode(objects.CreateOnly)), refusal: `409 the name "f" is taken`},
		"that, with If-None-Match":        {given: begun("f"), options: with(func(d *Deploy) { d.Absent = true }), refusal: "412"},
		"an update":                       {options: with(mode(objects.UpdateOnly)), refusal: `404 you have no function "f"`},
		"If-Match":                        {options: with(ifMatch("*")), refusal: "412"},
		"no code":                         {options: with(noCode), refusal: "400 code: "},
		"a share of the calls":            {options: with(traffic(10)), refusal: "400 traffic: "},
		"no language":                     {options: with(language("")), refusal: "400 language: name one of go, python$"},
		"a language without an image":     {options: with(language("php")), refusal: "400 language"},
		"an unknown environment":          {options: with(environment("own")), refusal: `400 environment: you have none named "own"`},
		"another language's":              {options: with(environment("python-env"), language("go")), refusal: "400 .*not for the language go"},
		"no room for a Function":          {given: full(deployed("g"), Functions), refusal: "403 the quota of functions is used up: the limit is 1;"},
		"no room for a Package":           {given: full(deployed("g"), Packages), refusal: "403 the quota of packages"},
		"no room for a trigger":           {given: full(deployed("g"), HTTPTriggers), refusal: "403 the quota of httptriggers"},
		"no room in the profile":          {given: func(w *world) { w.Limits.Profile.Routes = 0 }, refusal: "403 .*by the field routes"},
		"a deploy under way has the rest": {given: full(begun("g"), Functions), refusal: "403 the quota of functions"},
		"too many are under way": {
			given: func(w *world) {
				for range MaxPending {
					w.submit("g")
				}
			},
			refusal: "429 32 of your deploys",
		},
	}, submitF)
}

func TestEachFunctionCountsOnceAgainstTheQuota(t *testing.T) {
	for name, given := range map[string]func(*world){
		"with releases and stand-ins": steps(deployed("g"), deployed("g"), deployed("g", traffic(10)), begun("g"), func(w *world) { w.fail("g") }, begun("g")),
		"with two deploys under way":  steps(begun("g"), begun("g")),
		"in mid-commit":               steps(begun("g"), func(w *world) { w.apply(uncommitted(w.planCommit("g"))) }),
	} {
		w := newWorld(t)
		given(w)
		for _, resource := range []Resource{Functions, Packages, HTTPTriggers} {
			w.limit(resource, 1)
			assert.Error(t, w.checkQuota(resource), "%s: %s", name, resource)
			w.limit(resource, 2)
			assert.NoError(t, w.checkQuota(resource), "%s: %s", name, resource)
		}
	}
}

func TestSubmitOfAChange(t *testing.T) {
	second := []string{"create packages/f-pkg-2"}
	same := code("same")
	exists := deployed("f", same)
	notReady := func(why reason.Reason) func(*world) {
		return func(w *world) {
			kubectl(w, "functions/f", func(fn *fv1.Function) {
				fn.Status.Conditions = []metav1.Condition{{Type: fv1.FunctionConditionReady, Status: metav1.ConditionFalse, Reason: string(why)}}
			})
		}
	}
	runCases(t, map[string]planCase{
		"new code":                        {given: exists, want: second},
		"at the limit of Packages":        {given: steps(exists, func(w *world) { w.limit(Packages, 1) }), want: second},
		"a new timeout":                   {given: exists, options: with(noCode, timeout(5)), want: second},
		"the same code":                   {given: exists, options: with(same)},
		"the same, with all its defaults": {given: exists, options: with(same, memory("128Mi"), whole)},
		"the same, with a TTL":            {given: exists, options: with(same, ttl(time.Hour)), want: []string{"patch functions/f"}},
		"the same, after a failed build":  {given: steps(exists, notReady(reason.PackageBuildFailed)), options: with(same), want: second},
		"the same, while a pod starts":    {given: steps(exists, notReady(reason.Starting)), options: with(same)},
		"the same, without its Environment": {
			given: steps(exists, func(w *world) { w.Remove(Environments, "python-env") }), options: with(same), want: second,
		},
		"the same, behind other code":  {given: steps(exists, begun("f")), options: with(same), want: []string{"create packages/f-pkg-3"}},
		"a repeat of one under way":    {given: steps(deployed("f"), begun("f", same)), options: with(same), want: []string{"patch packages/f-pkg-2"}},
		"a repeat of one with a share": {given: steps(deployed("f"), deployed("f", same, traffic(10))), options: with(same, traffic(10))},
		"that, but with another expiry": {
			given:   steps(deployed("f"), deployed("f", same, traffic(10))),
			options: with(same, traffic(10), func(d *Deploy) { d.Expires = new(time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)) }),
			want:    []string{"create packages/f-pkg-3"},
		},

		"a stale ETag":                  {given: exists, options: with(ifMatch(`"old"`)), refusal: "412"},
		"another language without code": {given: exists, options: with(noCode, language("go")), refusal: "400 code: "},
	}, submitF)
}

func TestADeployWithoutCodeWaitsForItsTurnAndCopiesTheBuild(t *testing.T) {
	w := newWorld(t)
	w.deploy("f", dependencies)
	w.begin("f", dependencies)
	assert.Equal(t, "f-pkg", w.next("f").Package.GetAnnotations()[wellknown.BuildCacheAnnotation])
	_, err := w.planSubmit("f", noCode, timeout(5))
	require.ErrorIs(t, err, ErrWait)

	w.finish("f")
	submission, err := Submit(w.Snapshot, w.request("f", noCode, timeout(5)), w.now)
	require.NoError(t, err)
	assert.False(t, submission.UsesSource)
	assert.Empty(t, submission.Release.Builder)
	assert.Equal(t, "f-pkg-2", submission.Plan.Commit().CodeFrom)
}

func TestMemory(t *testing.T) {
	quota := func(w *world) {
		w.Limits.Quota = corev1.ResourceList{corev1.ResourceLimitsMemory: resource.MustParse("1152Mi")}
	}
	profile := func(w *world) { w.Limits.MaxMemory = resource.MustParse("256Mi") }
	first := []string{"create packages/f-pkg"}
	runCases(t, map[string]planCase{
		"the least":          {options: with(memory("64Mi")), want: first},
		"less":               {options: with(memory("63Mi")), refusal: "400 memory: the least is 64Mi"},
		"the profile's most": {given: profile, options: with(memory("256Mi")), want: first},
		"more":               {given: profile, options: with(memory("257Mi")), refusal: "400 memory: .* 256Mi"},
		"two pods fit":       {given: quota, options: with(memory("512Mi")), want: first},
		"only one does":      {given: quota, options: with(memory("513Mi")), refusal: "403 memory: .* 1152Mi"},
		"an operator's environment": {
			given: func(w *world) { w.addEnvironment("python-env") }, options: with(memory("256Mi")), refusal: "400 memory: .* your operator's",
		},
		"a limit that came later lets it be made private": {
			given: steps(deployed("f", memory("512Mi"), public), profile), options: with(noCode, private),
			want: []string{"patch httptriggers/f-route", "patch functions/f"},
		},
	}, submitF)
}

func TestEachSizeHasAnEnvironmentForAsLongAsItIsUsed(t *testing.T) {
	w := newWorld(t)
	sizes := func() map[string]string {
		limits := map[string]string{}
		for _, env := range list[*fv1.Environment](w.Snapshot, Environments) {
			limits[env.Name] = env.Spec.Resources.Limits.Memory().String()
		}
		return limits
	}
	w.deploy("f", memory("1Gi"))
	w.deploy("f")
	assert.Equal(t, map[string]string{"python-env-1gi": "1Gi"}, sizes())
	w.deploy("f", noCode, memory("128Mi"))
	assert.Equal(t, map[string]string{"python-env": "128Mi"}, sizes())
	w.shift("f", 1, 10)
	assert.Equal(t, map[string]string{"python-env": "128Mi", "python-env-1gi": "1Gi"}, sizes())
}
