package image

import (
	"context"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fission-mt/fission-mt/internal/subprocess"
)

// PostgreSQL builds the database's image, with the programs for a backup.
func (s Sources) PostgreSQL(ctx context.Context) (Image, error) {
	content, err := s.postgreSQLFiles(ctx)
	if err != nil {
		return Image{}, err
	}
	server, err := cachedLayer(filepath.Join(s.Cache, "postgresql"), content, nil)
	if err != nil {
		return Image{}, err
	}
	own := files{
		"/entrypoint":                     executable(filepath.Join(s.Database, "entrypoint")),
		"/etc/postgresql/postgresql.conf": {source: filepath.Join(s.Database, "postgresql.conf")},
		"/etc/postgresql/pg_hba.conf":     {source: filepath.Join(s.Database, "pg_hba.conf")},
		"/var/lib/postgresql":             {mode: fs.ModeDir | 0o755},
	}
	env := []string{"LANG=C.UTF-8", "PGDATA=/var/lib/postgresql/data", "PGHOST=/tmp", "PGUSER=fission", "PGDATABASE=fission"}
	return s.withShell(ctx, "postgresql", runAs("/tmp", env, "/entrypoint"), []v1.Layer{server}, own)
}

func (s Sources) postgreSQLFiles(ctx context.Context) (files, error) {
	prefix, err := filepath.EvalSymlinks(filepath.Join(s.Prefixes, "postgresql"))
	if err != nil {
		return nil, err
	}
	tools := filepath.Join(s.Prefixes, "postgresql-tools")
	pattern := tools + "/usr/lib/*/libnss_wrapper.so"
	wrapper, _ := filepath.Glob(pattern)
	if len(wrapper) != 1 {
		return nil, fmt.Errorf("%d files match %s, not one", len(wrapper), pattern)
	}
	content := files{"/usr/bin/flock": executable(tools + "/usr/bin/flock"), "/usr/lib/libnss_wrapper.so": executable(wrapper[0])}
	// initdb loads the two libraries.
	for _, name := range []string{
		"/bin/postgres", "/bin/initdb", "/bin/psql", "/bin/pg_dump", "/bin/pg_restore", "/bin/pg_isready", "/lib/plpgsql.so", "/lib/dict_snowball.so",
	} {
		content["/usr/local"+name] = executable(prefix + name)
	}
	var binaries []string
	for _, f := range content {
		binaries = append(binaries, f.source)
	}
	if err := content.addLibraries(ctx, prefix, binaries...); err != nil {
		return nil, err
	}

	ofOthers := anyOf("doc", "et", "examples", "extension", "gtk-doc", "icu", "info", "keyutils", "locale", "man", "tabset", "terminfo")
	if err := content.addTree("/usr/local/share", prefix+"/share", ofOthers); err != nil {
		return nil, err
	}
	for _, name := range []string{"/share/extension/plpgsql.control", "/share/extension/plpgsql--1.0.sql"} {
		content["/usr/local"+name] = file{source: prefix + name}
	}
	// The programs have their prefix compiled in, perhaps by another path than the one above.
	options, err := subprocess.Output(exec.CommandContext(ctx, prefix+"/bin/pg_config", "--configure"))
	if err != nil {
		return nil, err
	}
	compiled := prefixOption.FindStringSubmatch(options)
	if compiled == nil {
		return nil, fmt.Errorf("pg_config names no prefix: %s", options)
	}
	content[compiled[1]] = file{link: "/usr/local"}
	return content, nil
}

var prefixOption = regexp.MustCompile(`'--prefix=([^']+)'`)
