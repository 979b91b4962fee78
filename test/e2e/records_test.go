package e2e

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// keptLine is what these tests read of a line.
type keptLine struct{ Text, Source, Pod, Invocation string }

// asOperator reads the records of any tenant.
func asOperator(t testing.TB) *user { return &user{t: t, origin: consoleURL, token: "local-operator"} }

// keptLog reads all pages of a function's log.
func (n *tenant) keptLog(t require.TestingT, function string) (lines []keptLine) {
	path := "/operator/tenants/" + n.name + "/functions/" + function + "/logs?tail=2000"
	for next := path; ; {
		page := read[struct {
			Lines   []keptLine
			Earlier string
		}](t, asOperator(n.t), next)
		lines = append(page.Lines, lines...)
		if page.Earlier == "" {
			return lines
		}
		next = path + "&cursor=" + page.Earlier
	}
}

// numbersIn returns the last word of each line that has the mark.
func numbersIn(lines []keptLine, mark string) (numbers []int) {
	for _, line := range lines {
		if _, number, marked := strings.Cut(line.Text, mark+" "); marked {
			parsed, _ := strconv.Atoi(number)
			numbers = append(numbers, parsed)
		}
	}
	return numbers
}

// assertCountsUp requires the numbers from 1 to count, each once and in order.
func assertCountsUp(t assert.TestingT, numbers []int, count int) {
	for i, number := range numbers {
		if !assert.Equal(t, i+1, number, "a line is missing or repeated") {
			return
		}
	}
	assert.Len(t, numbers, count)
}

type billed struct {
	Function         string
	Invocations      int
	ExecutionSeconds float64 `json:"execution_seconds"`
	MemoryGiBSeconds float64 `json:"memory_gib_seconds"`
}

// billed reads a function's part of the ledger since yesterday, since a month may end during a test.
func (n *tenant) billed(t require.TestingT, function string) billed {
	path := "/operator/usage?by=function&namespace=" + n.name + "&from=" + time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly) + "&to=" + time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly)
	for _, row := range read[struct{ Rows []billed }](t, asOperator(n.t), path).Rows {
		if row.Function == function {
			return row
		}
	}
	return billed{}
}

func TestALogOutlivesItsPodsAndSaysHowEachEnded(t *testing.T) {
	t.Parallel()
	const code = `console.log("loaded");
	module.exports = async ({request}) => {
		const wait = (ms) => new Promise((done) => setTimeout(done, ms));
		console.log("about to " + request.query.do);
		if (request.query.do === "exit") process.exit(3);
		if (request.query.do === "work") await wait(5000), console.log("work is done");
		for (const hoard = []; request.query.do === "grow"; ) hoard.push(Buffer.alloc(16 << 20, 1));
		return {body: "ok"};
	};`
	n := newTenant(t)
	n.nodeEnv(noPool, "--minmemory=64", "--maxmemory=96")
	url := n.function("f", "node", code, "--idletimeout=2")
	awaitRoute(t, url)

	// A POST, since the router would repeat a GET that was cut off.
	killed, err := exchange(t.Context(), http.MethodPost, url+"?do=grow", nil, "X-Fission-Request-Id", "hungry")
	require.NoError(t, err)
	require.Contains(t, killed.body, "memory limit")
	_, err = exchange(t.Context(), http.MethodPost, url+"?do=exit", nil, "X-Fission-Request-Id", "crash")
	require.NoError(t, err)
	// The caller of a job hangs up once it has begun, and its pod is reaped afterwards.
	impatient, hangUp := context.WithCancel(t.Context())
	go func() {
		_, _ = exchange(impatient, http.MethodPost, url+"?do=work", nil, "X-Fission-Request-Id", "job")
	}()
	eventually(t, func(c *assert.CollectT) {
		assert.True(c, slices.ContainsFunc(n.keptLog(c, "f"), func(line keptLine) bool { return line.Invocation == "job" }))
	})
	hangUp()
	n.awaitPodsGone(metav1.ListOptions{})

	eventually(t, func(c *assert.CollectT) {
		byPod := map[string][]string{}
		for _, line := range n.keptLog(c, "f") {
			// The runtime's own messages are of no concern here.
			if line.Source == "platform" || line.Invocation != "" || line.Text == "loaded" {
				byPod[line.Pod] = append(byPod[line.Pod], line.Text)
			}
		}
		const cause = "the function was killed for using more than its memory limit of 96Mi"
		assert.ElementsMatch(c, [][]string{
			{"loaded", "[hungry] about to grow", "The pod ended: " + cause},
			{"loaded", "[crash] about to exit", "The pod ended: the function's process exited with status 3"},
			{"loaded", "[job] about to work", "[job] work is done"},
			{"The call failed: " + cause, "The call failed: the function's pod gave no valid response"},
		}, slices.Collect(maps.Values(byPod)))

		used := n.billed(c, "f")
		assert.Equal(c, 3, used.Invocations)
		assert.GreaterOrEqual(c, used.ExecutionSeconds, 5.0)
		assert.GreaterOrEqual(c, used.MemoryGiBSeconds, 5.0*64/1024)
	})
}

func TestAFloodOfLinesIsCutAndCostsNoOtherTenantALineAndItsDiskIsFreed(t *testing.T) {
	t.Parallel()
	const code = `const {writeSync} = require("fs");
	let flooding = false, count = 0;
	const flood = () => {
		try {
			for (let i = 0; i < 100; i++) writeSync(1, "flood " + (count + 1) + "\n"), count++;
		} catch (pipeIsFull) {}
		if (flooding) setImmediate(flood);
	};
	module.exports = async ({request}) => {
		flooding = Boolean(request.query.flood);
		if (flooding) flood();
		for (let i = 1; i <= Number(request.query.lines ?? 0); i++) console.log("line " + i);
		return {body: String(count)};
	};`
	loud, quiet := newNamespace(t), newTenant(t)
	// 50 lines a second, which are kept for 10 s.
	loud.chooseProfile("e2e-chatty")
	loud.label()
	urls := map[*tenant]string{}
	for _, n := range []*tenant{quiet, loud} {
		n.nodeEnv(noPool)
		urls[n] = n.function("f", "node", code)
		served(t, urls[n])
	}
	namespace, err := kube.CoreV1().Namespaces().Get(t.Context(), loud.name, metav1.GetOptions{})
	require.NoError(t, err)

	served(t, urls[loud]+"?flood=1")
	var files string
	eventually(t, func(c *assert.CollectT) {
		lines := loud.keptLog(c, "f")
		require.True(c, slices.ContainsFunc(lines, func(line keptLine) bool {
			return line.Source == "platform" && strings.Contains(line.Text, "more than 500 lines in 10s")
		}))
		// Lines are kept for up to 20 s, which three windows can overlap.
		assert.LessOrEqual(t, len(numbersIn(lines, "flood")), 3*500)
		files = sql(c, "SELECT string_agg(DISTINCT pg_relation_filepath(tableoid), ' ') FROM records.logs WHERE tenant = '"+string(namespace.UID)+"'")
		require.NotEmpty(c, files)
		require.NotEqual(c, "0", sizeOf(c, files))
	})
	served(t, urls[quiet]+"?lines=3000")
	eventually(t, func(c *assert.CollectT) { assertCountsUp(c, numbersIn(quiet.keptLog(c, "f"), "line"), 3000) })
	printed, err := strconv.Atoi(served(t, urls[loud]))
	require.NoError(t, err)
	assert.Greater(t, printed, 3*500)

	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, "0", sizeOf(c, files), "the files that held the flood's lines")
	})
	assertCountsUp(t, numbersIn(quiet.keptLog(t, "f"), "line"), 3000)
}

// sql returns the one value of a query.
func sql(t require.TestingT, query string) string {
	return inDatabasePod(t, "psql", "--no-align", "--tuples-only", "--command="+query)
}

// sizeOf returns the bytes in the database's files that have those names, if they exist.
func sizeOf(t require.TestingT, files string) string {
	return inDatabasePod(t, "sh", "-c", `cd "$PGDATA" && { cat `+files+` 2>/dev/null; true; } | wc -c`)
}

func inDatabasePod(t require.TestingT, command ...string) string {
	output, err := (&tenant{name: installNamespace}).try("kubectl", append([]string{"exec", "deployment/database", "--"}, command...)...)
	require.NoError(t, err, output)
	return strings.TrimSpace(output)
}
