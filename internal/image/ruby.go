package image

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"strings"
)

// ruby builds ruby-env.
func (s Sources) ruby(ctx context.Context) (Image, error) {
	r := recipe{name: "ruby", folder: "ruby", env: []string{"LANG=C.UTF-8"}, command: []string{"/supervisor", "ruby", "/app"}}
	ruby, err := s.rubyFiles(ctx)
	if err != nil {
		return Image{}, err
	}
	r.interpreter, err = cachedLayer(filepath.Join(s.Cache, "ruby"), ruby, nil)
	if err != nil {
		return Image{}, err
	}

	r.app = files{}
	if err := r.app.addTree("/app", filepath.Join(s.Runtimes, r.folder), anyOf("Dockerfile")); err != nil {
		return Image{}, err
	}
	maps.Copy(r.app, s.program("supervisor"))
	return s.runtime(ctx, r)
}

func (s Sources) rubyFiles(ctx context.Context) (files, error) {
	prefix, err := filepath.EvalSymlinks(filepath.Join(s.Prefixes, "ruby"))
	if err != nil {
		return nil, err
	}
	content := files{"/usr/local/bin/ruby": executable(prefix + "/bin/ruby")}
	forDevelopers := anyOf("*.gem", "*.o", "*.md", "debug-*", "irb-*", "rbs-*", "rdoc-*", "repl_type_completor-*", "typeprof-*")
	if err := content.addTree("/usr/local/lib/ruby", prefix+"/lib/ruby", forDevelopers); err != nil {
		return nil, err
	}
	pattern := filepath.Join(s.Prefixes, "libraries/usr/share/rubygems-integration/all/gems/rack-*/lib")
	rack, _ := filepath.Glob(pattern)
	if len(rack) != 1 {
		return nil, fmt.Errorf("%d folders match %s, not one", len(rack), pattern)
	}
	if err := content.addTree("/usr/local/lib/ruby/site_ruby", rack[0], anyOf()); err != nil {
		return nil, err
	}
	binaries := []string{prefix + "/bin/ruby"}
	for name, f := range content {
		// The many encodings need only Ruby's own library, and ldd is slow.
		if path.Ext(name) == ".so" && !strings.Contains(name, "/enc/") {
			binaries = append(binaries, f.source)
		}
	}
	return content, content.addLibraries(ctx, prefix, binaries...)
}
