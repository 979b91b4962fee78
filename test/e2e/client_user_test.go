package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// workstation is where someone runs fission-mt. It has a home of its own, and none of the test's credentials.
type workstation struct {
	t   *testing.T
	dir string
	env []string
}

func newWorkstation(t *testing.T, variables ...string) *workstation {
	return &workstation{t: t, dir: t.TempDir(), env: append(variables, "HOME="+t.TempDir())}
}

// workstation has signed in with the user's token.
func (u *user) workstation(t *testing.T) *workstation {
	w := newWorkstation(t)
	w.pipe(u.token+"\n", "login", consoleURL, "--with-token").exits(0)
	return w
}

// developersKubeconfig is that of a ServiceAccount whose only binding is to fission-developer, in this namespace.
func (n *tenant) developersKubeconfig() (path string) {
	ctx, named := n.t.Context(), metav1.ObjectMeta{Name: "developer"}
	accounts := kube.CoreV1().ServiceAccounts(n.name)
	_, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: named}, metav1.CreateOptions{})
	require.NoError(n.t, err)
	_, err = kube.RbacV1().RoleBindings(n.name).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "fission-developer"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: named.Name, Namespace: n.name}},
	}, metav1.CreateOptions{})
	require.NoError(n.t, err)
	issued, err := accounts.CreateToken(ctx, named.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(n.t, err)

	path = filepath.Join(n.dir, "kubeconfig")
	require.NoError(n.t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "mine",
		Contexts:       map[string]*clientcmdapi.Context{"mine": {Cluster: "local", AuthInfo: "me", Namespace: n.name}},
		Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: admin.Host, CertificateAuthority: admin.CAFile, CertificateAuthorityData: admin.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"me": {Token: issued.Status.Token}},
	}, path))
	return path
}

// write takes paths and their contents.
func (w *workstation) write(files map[string]string) {
	for name, content := range files {
		path := filepath.Join(w.dir, name)
		require.NoError(w.t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(w.t, os.WriteFile(path, []byte(content), 0o600))
	}
}

func (w *workstation) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(w.t.Context(), "fission-mt", args...)
	command.Dir, command.Env = w.dir, w.env
	return command
}

// finished is a run of fission-mt.
type finished struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

func (w *workstation) run(args ...string) finished { w.t.Helper(); return w.pipe("", args...) }

func (w *workstation) pipe(stdin string, args ...string) finished {
	w.t.Helper()
	var stdout, stderr strings.Builder
	command := w.command(args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(w.t, err)
	}
	return finished{t: w.t, code: command.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

// exits requires the code, and asserts that the standard error has each of the fragments.
func (f finished) exits(code int, fragments ...string) finished {
	f.t.Helper()
	require.Equal(f.t, code, f.code, "%s\n%s", f.stdout, f.stderr)
	for _, fragment := range fragments {
		assert.Contains(f.t, f.stderr, fragment)
	}
	return f
}

// resultOf requires a command to succeed, and decodes its JSON.
func resultOf[T any](w *workstation, args ...string) (result T) {
	w.t.Helper()
	printed := w.run(append(args, "--output=json")...).exits(0).stdout
	require.NoError(w.t, json.Unmarshal([]byte(printed), &result), printed)
	return result
}

// listed returns the names that a command lists.
func (w *workstation) listed(args ...string) (names []string) {
	w.t.Helper()
	for _, item := range resultOf[[]struct{ Name string }](w, args...) {
		names = append(names, item.Name)
	}
	return names
}

// start leaves a command running until the test ends. The function that it returns gives what it has printed so far.
func (w *workstation) start(args ...string) (printed func() string) {
	output, err := os.CreateTemp(w.t.TempDir(), "output")
	require.NoError(w.t, err)
	command := w.command(args...)
	command.Stdout, command.Stderr = output, output
	require.NoError(w.t, command.Start())
	w.t.Cleanup(func() {
		// The end of the test's context has killed it.
		_ = command.Wait()
		assert.NoError(w.t, output.Close())
	})
	return func() string { return readFile(w.t, output.Name()) }
}
