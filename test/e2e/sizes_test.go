package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	k8srand "k8s.io/apimachinery/pkg/util/rand"
)

func noise(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

func TestTheLongestNamesWork(t *testing.T) {
	t.Parallel()
	n := namedNamespace(t, "e2e-"+k8srand.String(59))
	n.label()
	// The CRDs limit references to 63 characters, and the names of objects that nothing refers to only to 253.
	long := func(word string) string { return word + strings.Repeat("x", 63-len(word)) }
	longest := func(word string) string { return word + "." + strings.Repeat("x", 252-len(word)) }
	source := n.zip("source.zip", "index.js", says("long"))
	encoded := base64.StdEncoding.EncodeToString([]byte(n.read(source)))
	object := func(kind, name, spec string) string {
		return fmt.Sprintf(`{"apiVersion": "fission.io/v1", "kind": %q, "metadata": {"name": %q}, "spec": {%s}}`, kind, name, spec)
	}
	reference := func(name string) string { return fmt.Sprintf(`{"namespace": %q, "name": %q}`, n.name, long(name)) }

	manifest := object("Environment", long("env"), fmt.Sprintf(`"version": 3, "poolsize": 1, "runtime": {"image": %q}, "builder": {"image": %q, "command": "build"}`, nodeImage, nodeBuilder)) +
		object("Package", long("pkg"), fmt.Sprintf(`"environment": %s, "source": {"type": "literal", "literal": %q}`, reference("env"), encoded))
	function := func(name, executor string) string {
		return object("Function", name, fmt.Sprintf(`"environment": %s, "package": {"packageref": %s, "functionName": "index"},
			"InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": {"ExecutorType": %q, "MaxScale": 1}}`, reference("env"), reference("pkg"), executor))
	}
	manifest += function(longest("direct"), "poolmgr")
	for _, executor := range []string{"poolmgr", "newdeploy"} {
		manifest += function(long(executor), executor) +
			object("HTTPTrigger", longest(executor), fmt.Sprintf(`"relativeurl": "/%s/%s", "methods": ["GET"], "functionref": {"type": "name", "name": %q}`, n.name, executor, long(executor)))
	}
	n.kubectl("create", "--filename="+n.file("objects.json", manifest))
	assert.Equal(t, "long", served(t, routerURL+"/"+n.name+"/poolmgr"))
	assert.Equal(t, "long", served(t, routerURL+"/"+n.name+"/newdeploy"))
	assert.Regexp(t, "(?m)^long$", n.cli("fn", "test", "--name="+longest("direct")))
}

func TestHugeBodiesPassBothWays(t *testing.T) {
	t.Parallel()
	const size = 300 << 20
	n := newTenant(t)
	n.nodeEnv(noPool)
	url := n.function("mirror", "node", `module.exports = async ({request}) => {
		let size = 0;
		for await (const chunk of request) size += chunk.length;
		return {body: (async function* () { for (; size > 0; size -= 1 << 16) yield Buffer.alloc(Math.min(size, 1 << 16)); })()};
	};`, "--fntimeout=120")
	served(t, url)

	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, noise(size))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "video/mp4")
	response, err := client.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	received, err := io.Copy(io.Discard, response.Body)
	require.NoError(t, err)
	assert.EqualValues(t, size, received)
}

func TestAHugeArchiveRunsAndOutlastsTheLabel(t *testing.T) {
	t.Parallel()
	const size = 200 << 20
	n := newTenant(t)
	n.nodeEnv(noPool)
	ballast, err := io.ReadAll(noise(size))
	require.NoError(t, err)
	archive := n.zip("huge.zip", "ballast", string(ballast),
		"index.js", `module.exports = async () => ({body: String(require("fs").statSync(__dirname + "/ballast").size)});`)
	n.cli("fn", "create", "--name=huge", "--env=node", "--entrypoint=index", "--deploy="+archive)
	url := n.route("huge")
	assert.Equal(t, strconv.Itoa(size), served(t, url))

	n.unlabel()
	n.awaitPods("", 0)
	n.label()
	assert.Equal(t, strconv.Itoa(size), served(t, url))
}
