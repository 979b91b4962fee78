package plan

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/route"
)

// Each session may end after any write, and may skip its cleanups. Kubernetes' garbage collector runs now and then.
func TestWhereverChangesStopEachFunctionIsWholeAndNothingElseStays(t *testing.T) {
	for seed := range uint64(16) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{
				world: newWorld(t), random: rand.New(rand.NewPCG(seed, 0)),
				functions: map[string]*expected{}, queues: map[string][]accepted{}, proved: map[string]string{},
			}
			// Every other tenant deletes little, so that its functions come to have more releases than are kept.
			m.deletes = seed%2 == 0
			for range 200 {
				m.step()
			}
			m.settle()
		})
	}
}

// model makes random changes, and keeps its own account of what they must lead to.
type model struct {
	*world
	random *rand.Rand
	// writesLeft is how many writes the replica makes before it dies. It is negative for no limit.
	writesLeft int
	deletes    bool

	functions map[string]*expected
	queues    map[string][]accepted
	// proved holds, by the UID of each Package that has been loaded, what it was loaded with.
	proved map[string]string
}

// expected is a function as the requests that took effect have described it.
type expected struct {
	current, split string
	route          route.Route
	public         bool
	expiry         time.Time
}

// accepted is a deploy whose release has been stored.
type accepted struct {
	Deploy
	pkg string
}

func pick[T any](m *model, choices ...T) T { return choices[m.random.IntN(len(choices))] }

func (m *model) oneIn(n int) bool { return m.random.IntN(n) == 0 }

// write calls done right after the plan's last write, and reports whether it got that far. It checks the invariants
// after each write.
func (m *model) write(plan Plan, done func()) bool {
	for i, action := range plan {
		if m.writesLeft == 0 {
			return false
		}
		m.writesLeft--
		m.apply(Plan{action})
		if i == len(plan)-1 && done != nil {
			done()
		}
		m.check()
	}
	return true
}

func (m *model) step() {
	m.writesLeft = pick(m, m.random.IntN(6), -1, -1)
	m.tidy()
	name := pick(m, "f", "f", "g")
	switch n := m.random.IntN(100); {
	case n < 30:
		m.submitSomething(name)
	case n < 70:
		m.advance(name)
	case n < 86:
		m.shiftSomehow(name)
	case !m.deletes:
		m.advance(name)
	case n < 92:
		m.dropSomeRelease(name)
	case n < 96:
		if plan, err := CreateSchedule(m.Snapshot, pick(m, "s", "t"), ScheduleEdit{Function: name, Cron: "@daily"}, m.now); err == nil {
			m.write(plan, nil)
		}
	default:
		if plan, err := DeleteFunction(m.Snapshot, name, objects.Precondition{}); err == nil {
			m.cancelling(name, plan, func() { m.forget(name) })
		}
	}
	m.tidy()
	if m.oneIn(2) {
		m.collectGarbage()
		m.check()
	}
	m.now = m.now.Add(time.Duration(m.random.IntN(15)) * time.Second)
}

// tidy is a cleanup, unless that fails at once.
func (m *model) tidy() {
	if m.oneIn(4) {
		return
	}
	m.cleanUpInRounds()
}

func (m *model) cleanUpInRounds() {
	for range MaxCleanupRounds {
		plans := Cleanup(m.Snapshot, m.now)
		if len(plans) == 0 {
			return
		}
		for _, plan := range plans {
			var done func()
			if last := plan.Commit(); last.Verb == Delete && last.Resource == Functions && !objects.IsStandIn(last.Object) {
				name := last.Object.GetName()
				require.True(m.t, hasPassed(m.functions[name].expiry, m.now), "%s has not expired", name)
				done = func() { m.forget(name) }
			}
			if !m.write(plan, done) {
				return
			}
		}
	}
	require.Empty(m.t, Cleanup(m.Snapshot, m.now), "the cleanup does not end")
}

func (m *model) forget(name string) {
	delete(m.functions, name)
	delete(m.queues, name)
}

func (m *model) submitSomething(name string) {
	options := with(func(d *Deploy) { d.Suffix = fmt.Sprint(m.serial) })
	for _, choices := range [][]option{
		{noCode, code(fmt.Sprint("broken ", m.serial)), code("same")},
		{language("go"), language("python"), dependencies},
		{timeout(1 + m.random.IntN(100)), memory("256Mi"), memory("")},
		{public, private}, {at("/a"), at("/b/{id}"), at("")},
		{traffic(0), traffic(10), mode(objects.UpdateOnly)},
	} {
		if m.random.IntN(5) < 2 {
			options = append(options, pick(m, choices...))
		}
	}
	if m.deletes && m.oneIn(8) {
		options = append(options, ttl(2*time.Minute))
	}
	d := m.request(name, options...)
	submission, err := Submit(m.Snapshot, d, m.now)
	switch {
	case err != nil:
	case submission.Release.State != objects.Pending:
		require.Empty(m.t, m.queues[name], "it has overtaken a deploy")
		m.write(submission.Plan, func() {
			m.expose(d)
			if d.Code != nil && d.Traffic == nil {
				m.functions[name].split = ""
			}
		})
	default:
		m.write(submission.Plan, func() {
			m.queues[name] = append(m.queues[name], accepted{d, m.uid(submission.Release.Package.GetName())})
		})
	}
}

func (m *model) uid(pkg string) string {
	stored := m.Get(Packages, pkg)
	require.NotNil(m.t, stored, "the Package %s is missing", pkg)
	return string(stored.GetUID())
}

// runs describes what a pod of the Function or stand-in would run.
func (m *model) runs(fn *fv1.Function) string {
	m.uid(objects.PackageOf(fn))
	source := objects.SourceOf(m.Get(Packages, objects.PackageOf(fn)).(*fv1.Package))
	require.NotNil(m.t, m.Get(Environments, fn.Spec.Environment.Name), "the Environment of %s is missing", fn.Name)
	return fmt.Sprint(string(source.Literal), "|", fn.Spec.FunctionTimeout, "|", fn.Spec.Environment.Name)
}

// advance takes the next step of the function's oldest deploy, as a driver does.
func (m *model) advance(name string) {
	release, pending := Next(m.Snapshot, name)
	require.Equal(m.t, len(m.queues[name]) > 0, pending)
	if !pending {
		return
	}
	d := m.queues[name][0]
	require.EqualValues(m.t, d.pkg, release.Package.GetUID(), "it is not this release's turn")
	pop := func() { m.queues[name] = m.queues[name][1:] }
	fail := func(cause error) {
		m.write(Plan{Fail(release, problem.Of(cause), m.now)}, pop)
	}

	plan, err := Start(m.Snapshot, release, m.now)
	if err != nil {
		require.Nil(m.t, m.functions[name], "only a deploy whose function never came may be refused: %v", err)
		fail(err)
		return
	}
	if !m.write(plan, nil) || len(plan) > 0 && m.oneIn(3) {
		return
	}
	release = m.next(name)
	loaded := m.runs(m.StandInOf(release))
	m.requireEdited(d.Deploy, loaded)
	if strings.HasPrefix(loaded, "broken") {
		fail(problem.New(422, "broken"))
		return
	}
	m.proved[d.pkg] = loaded
	if plan, err = Commit(m.Snapshot, release, m.now); err != nil {
		// What a queued deploy leaves out is settled only now, and may then conflict.
		require.ErrorContains(m.t, err, "has the route")
		fail(err)
		return
	}
	m.write(plan, func() {
		pop()
		switch fn := m.expose(d.Deploy); {
		case d.Traffic == nil:
			fn.current, fn.split = d.pkg, ""
		case *d.Traffic > 0:
			fn.split = d.pkg
		}
	})
}

// requireEdited requires that a release has what its deploy named, and the rest from the current release.
func (m *model) requireEdited(d Deploy, loaded string) {
	want := []string{"", "60", ""}
	if fn := m.functions[d.Function]; fn != nil {
		want = strings.Split(m.proved[fn.current], "|")
	}
	got := strings.Split(loaded, "|")
	require.Equal(m.t, cmp.Or(string(d.Source.Literal), want[0]), got[0])
	if d.Timeout != 0 {
		want[1] = fmt.Sprint(d.Timeout)
	}
	require.Equal(m.t, want[1], got[1])
	require.True(m.t, strings.HasPrefix(got[2], d.Language), got[2])
	isLarge := strings.HasSuffix(want[2], "256mi")
	if d.Memory != nil {
		isLarge = *d.Memory != ""
	}
	require.Equal(m.t, isLarge, strings.HasSuffix(got[2], "256mi"))
}

func (m *model) expose(d Deploy) *expected {
	fn := cmp.Or(m.functions[d.Function], &expected{})
	m.functions[d.Function] = fn
	fn.route = cmp.Or(ptr.Deref(d.Route, fn.route), route.Route("/0123456789ab/"+d.Function))
	fn.public = ptr.Deref(d.Public, fn.public)
	if d.TTL > 0 {
		fn.expiry = m.now.Add(d.TTL)
	}
	return fn
}

func (m *model) shiftSomehow(name string) {
	shift := Shift{Function: name, Release: m.someNumber(name), Percent: pick(m, 0, 30, 100, 100)}
	if split, exists := m.History(name).Last(func(r objects.Release) bool { return r.State == objects.Kept && m.Share(r) > 0 }); exists && m.oneIn(2) {
		shift.Release = split.Number
	}
	release, err := shift.Target(m.Snapshot)
	if err != nil {
		return
	}
	if shift.NeedsProof(m.Snapshot, release) && !m.write(m.must(PrepareShift(m.Snapshot, release, m.now)), nil) {
		return
	}
	fn, pkg := m.functions[name], string(release.Package.GetUID())
	m.cancelling(name, m.must(CommitShift(m.Snapshot, shift, release, m.now)), func() {
		switch shift.Percent {
		case allCalls:
			require.Empty(m.t, m.queues[name])
			fn.current, fn.split = pkg, ""
		case 0:
			fn.split = ""
		default:
			fn.split = pkg
		}
	})
}

func (m *model) someNumber(name string) int { return pick(m, append(m.numbers(name), 0)...) }

func (m *model) dropSomeRelease(name string) {
	if plan, err := DeleteRelease(m.Snapshot, name, m.someNumber(name)); err == nil {
		m.cancelling(name, plan, func() {})
	}
}

// cancelling writes a plan that may end deploys, by failing or deleting their releases.
func (m *model) cancelling(name string, plan Plan, done func()) {
	for i, action := range plan {
		ends := action.Verb == Delete || strings.Contains(fmt.Sprint(action.Patch), "cancelled by a rollback")
		written := m.write(Plan{action}, func() {
			m.queues[name] = slices.DeleteFunc(m.queues[name], func(d accepted) bool { return ends && d.pkg == string(action.Object.GetUID()) })
			if i == len(plan)-1 {
				done()
			}
		})
		if !written {
			return
		}
	}
}

// check holds at every moment.
func (m *model) check() {
	functions := m.Functions()
	require.Len(m.t, functions, len(m.functions))
	for _, fn := range functions {
		want := m.functions[fn.Name]
		require.Equal(m.t, want.current, m.uid(objects.PackageOf(fn)))
		require.Equal(m.t, m.proved[want.current], m.runs(fn), "it runs what was not proved")
		split := objects.SplitOf(fn)
		require.Equal(m.t, want.split != "", split.Percent > 0)
		if want.split != "" {
			standIn, exists := m.Get(Functions, split.StandIn).(*fv1.Function)
			require.True(m.t, exists, "the split's stand-in is missing")
			require.Equal(m.t, want.split, m.uid(objects.PackageOf(standIn)))
			require.Equal(m.t, m.proved[want.split], m.runs(standIn), "it splits to what was not proved")
		}
		require.NotNil(m.t, m.Trigger(fn.Name))
		require.True(m.t, want.public || !m.isPublic(fn.Name), "%s is public", fn.Name)
	}
}

// settle lets all deploys end and a day pass. Then the functions are as they were asked for, and nothing else is left.
func (m *model) settle() {
	m.writesLeft = -1
	for _, name := range []string{"f", "g"} {
		for len(m.queues[name]) > 0 {
			m.advance(name)
		}
	}
	m.cleanUpInRounds()
	for next := NextCleanup(m.Snapshot, m.now); !next.IsZero(); next = NextCleanup(m.Snapshot, m.now) {
		m.now = next
		m.cleanUpInRounds()
	}

	needed := sets.New[string]()
	for name, want := range m.functions {
		fn, exposure := m.Function(name), objects.ExposureOf(m.Trigger(name))
		require.Equal(m.t, objects.Exposure{Route: want.route, Public: want.public, Methods: []string{"GET"}}, exposure)
		require.Zero(m.t, want.expiry)
		needed.Insert("functions/"+name, "httptriggers/"+name+"-route", "environments/"+fn.Spec.Environment.Name)
		if standIn, exists := m.Get(Functions, objects.SplitOf(fn).StandIn).(*fv1.Function); exists {
			needed.Insert(nameOf(Functions, standIn), "environments/"+standIn.Spec.Environment.Name)
		}
		if !want.public && !tenantPrefix.MatchString(string(want.route)) {
			needed.Insert("lock" + string(want.route))
		}
		history := m.History(name)
		require.LessOrEqual(m.t, len(history), keptReleases+2)
		for _, release := range history {
			require.Contains(m.t, m.proved, string(release.Package.GetUID()))
			needed.Insert("packages/" + release.Package.GetName())
		}
	}
	for _, trigger := range list[*fv1.TimeTrigger](m.Snapshot, TimeTriggers) {
		if m.functions[trigger.Spec.Name] != nil {
			needed.Insert("timetriggers/" + trigger.Name)
		}
	}
	require.ElementsMatch(m.t, sets.List(needed), m.names())

	for _, name := range slices.Sorted(maps.Keys(m.functions)) {
		m.apply(m.planDelete(name))
	}
	m.cleanUp()
	require.Empty(m.t, m.names())
}
