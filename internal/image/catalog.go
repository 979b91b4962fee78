package image

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

// Sources says where the images' ingredients are.
type Sources struct {
	// Programs holds the compiled Go programs.
	Programs string
	// Runtimes holds a folder for each language.
	Runtimes string
	// Database holds the entry point and the settings of PostgreSQL's image.
	Database string
	// Prefixes holds the installations of the interpreters, their libraries and Debian's programs.
	Prefixes string
	// Cache keeps what is slow to make.
	Cache string
	// Certificates, if set, is a file of the authorities that the programs trust.
	Certificates string
	// Architecture is that of Programs, by default the host's. Only [Sources.Program] can make an image for another.
	Architecture string
}

// In returns the sources that `make build` leaves in a checkout.
func In(checkout string) (Sources, error) {
	cache, err := os.UserCacheDir()
	return Sources{
		Programs:     filepath.Join(checkout, ".local/build"),
		Runtimes:     filepath.Join(checkout, "deploy/runtimes"),
		Database:     filepath.Join(checkout, "deploy/postgresql"),
		Prefixes:     filepath.Join(checkout, ".local/prefix"),
		Cache:        filepath.Join(cache, "fission-mt/layers"),
		Certificates: filepath.Join(checkout, ".local/prefix/python/ssl/cacert.pem"),
	}, err
}

// Languages are the images of all runtimes and builders.
type Languages struct {
	NodeJS, Python, Go Language
	PHP, Ruby          Image
}

// All lists them.
func (l Languages) All() []Image {
	return []Image{l.NodeJS.Runtime, l.NodeJS.Builder, l.Python.Runtime, l.Python.Builder, l.Go.Runtime, l.Go.Builder, l.PHP, l.Ruby}
}

// Languages builds them side by side.
func (s Sources) Languages(ctx context.Context) (Languages, error) {
	var l Languages
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { l.NodeJS, err = s.nodeJS(ctx); return err })
	group.Go(func() (err error) { l.Python, err = s.python(ctx); return err })
	group.Go(func() (err error) { l.Go, err = s.golang(ctx); return err })
	group.Go(func() (err error) { l.PHP, err = s.php(ctx); return err })
	group.Go(func() (err error) { l.Ruby, err = s.ruby(ctx); return err })
	err := group.Wait()
	return l, err
}

// Language is a language's pair of images.
type Language struct {
	Runtime Image
	Builder Image
}

// Program builds an image that runs one of the compiled programs, from the root folder.
func (s Sources) Program(name, program string) (Image, error) {
	base, err := newLayer(s.baseFiles())
	if err != nil {
		return Image{}, err
	}
	top, err := newLayer(s.program(program))
	if err != nil {
		return Image{}, err
	}
	return assemble(name, cmp.Or(s.Architecture, runtime.GOARCH), runAs("/", nil, "/"+program), base, top)
}

// certificatesFile is where Go looks. The interpreters are told.
const certificatesFile = "/etc/ssl/certs/ca-certificates.crt"

func (s Sources) baseFiles() files {
	base := files{
		"/tmp":               {mode: fs.ModeDir | fs.ModeSticky | 0o777},
		"/etc/passwd":        {text: fmt.Sprintf("root:x:0:0::/:/bin/sh\nfission:x:%d:%[1]d::/tmp:/bin/sh\n", User)},
		"/etc/group":         {text: fmt.Sprintf("root:x:0:\nfission:x:%d:\n", User)},
		"/etc/nsswitch.conf": {text: "hosts: files dns\n"},
	}
	if s.Certificates != "" {
		base[certificatesFile] = file{source: s.Certificates}
	}
	return base
}

func runAs(dir string, env []string, entrypoint ...string) v1.Config {
	// HOME is /tmp, which stays writable when a pod runs as another user.
	env = append([]string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/tmp", "SSL_CERT_FILE=" + certificatesFile}, env...)
	return v1.Config{User: fmt.Sprintf("%d:%[1]d", User), WorkingDir: dir, Env: env, Entrypoint: entrypoint}
}

// recipe is what sets one interpreted language's images apart.
type recipe struct {
	name, folder   string
	env, command   []string
	interpreter    *layer
	packageManager *layer
	app            files
}

func (s Sources) language(ctx context.Context, r recipe) (Language, error) {
	running, err := s.runtime(ctx, r)
	if err != nil {
		return Language{}, err
	}
	command, err := buildScript(filepath.Join(s.Runtimes, r.folder, "builder"))
	if err != nil {
		return Language{}, err
	}
	builder, err := s.builder(ctx, r.name, r.env, command, r.interpreter, r.packageManager)
	return Language{Runtime: running, Builder: builder}, err
}

// runtime also holds fission-lint, which needs the same interpreter.
func (s Sources) runtime(ctx context.Context, r recipe) (Image, error) {
	return s.withShell(ctx, r.name+"-env", runAs("/app", r.env, r.command...), []v1.Layer{r.interpreter}, s.program("fission-lint"), r.app)
}

// buildCommand is where a builder has its default command.
const buildCommand = "/usr/local/bin/build"

// buildScript is the script "build" of that folder, with the modules beside it.
func buildScript(folder string) (files, error) {
	const home = "/usr/local/lib/build/"
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	script := files{buildCommand: {link: home + "build"}, home + "build": executable(filepath.Join(folder, "build"))}
	for _, entry := range entries {
		if slices.Contains([]string{".js", ".py"}, filepath.Ext(entry.Name())) {
			script[home+entry.Name()] = file{source: filepath.Join(folder, entry.Name())}
		}
	}
	return script, nil
}

// builder takes the files that make up its buildCommand.
func (s Sources) builder(ctx context.Context, language string, env []string, command files, tools ...v1.Layer) (Image, error) {
	command["/build"] = file{link: "usr/local/bin/build"}
	return s.withShell(ctx, language+"-builder", runAs("/tmp", env, "/builder"), tools, s.program("builder"), command)
}

func (s Sources) program(name string) files {
	return files{"/" + name: executable(filepath.Join(s.Programs, name))}
}

// withShell stacks the base, BusyBox, the cached layers, and a layer for each of top.
func (s Sources) withShell(ctx context.Context, name string, config v1.Config, cached []v1.Layer, top ...files) (Image, error) {
	shell, err := s.shellFiles(ctx)
	if err != nil {
		return Image{}, err
	}
	var layers []v1.Layer
	for _, content := range append([]files{s.baseFiles(), shell}, top...) {
		l, err := newLayer(content)
		if err != nil {
			return Image{}, err
		}
		layers = append(layers, l)
	}
	return assemble(name, runtime.GOARCH, config, slices.Insert(layers, 2, cached...)...)
}

func (s Sources) shellFiles(ctx context.Context) (files, error) {
	busybox := filepath.Join(s.Prefixes, "shell/bin/busybox")
	applets, err := subprocess.Output(exec.CommandContext(ctx, busybox, "--list"))
	if err != nil {
		return nil, err
	}
	content := files{"/usr/bin/env": {link: "/bin/busybox"}}
	for applet := range strings.FieldsSeq(applets) {
		content["/bin/"+applet] = file{link: "busybox"}
	}
	content["/bin/busybox"] = executable(busybox)
	return content, nil
}

// appFiles selects a runtime's own files, without its tests and their configuration.
func (s Sources) appFiles(folder string, patterns ...string) (files, error) {
	entries, err := os.ReadDir(filepath.Join(s.Runtimes, folder))
	if err != nil {
		return nil, err
	}
	wanted, forTests := anyOf(patterns...), anyOf("*.test.js", "*.config.js", "test_*.py", "*_test.py", "conftest.py")
	content := files{}
	for _, entry := range slices.DeleteFunc(entries, fs.DirEntry.IsDir) {
		if wanted(entry.Name()) && !forTests(entry.Name()) {
			content["/app/"+entry.Name()] = file{source: filepath.Join(s.Runtimes, folder, entry.Name())}
		}
	}
	return content, nil
}
