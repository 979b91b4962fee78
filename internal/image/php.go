package image

import (
	"context"
	"maps"
	"path/filepath"
)

// php builds php-env.
func (s Sources) php(ctx context.Context) (Image, error) {
	prefix, err := filepath.EvalSymlinks(filepath.Join(s.Prefixes, "php"))
	if err != nil {
		return Image{}, err
	}
	r := recipe{name: "php", folder: "php", command: []string{"/supervisor", "php", "/app"}}

	// php-cgi runs functions, and php lints them.
	php := files{"/usr/local/bin/php": executable(prefix + "/bin/php"), "/usr/local/bin/php-cgi": executable(prefix + "/bin/php-cgi")}
	if err := php.addLibraries(ctx, prefix, prefix+"/bin/php", prefix+"/bin/php-cgi"); err != nil {
		return Image{}, err
	}
	if err := php.addTree("/usr/share/php", filepath.Join(s.Prefixes, "libraries/usr/share/php"), anyOf("Test")); err != nil {
		return Image{}, err
	}
	r.interpreter, err = cachedLayer(filepath.Join(s.Cache, "php"), php, nil)
	if err != nil {
		return Image{}, err
	}

	r.app, err = s.appFiles(r.folder, "*.php", "php.ini")
	if err != nil {
		return Image{}, err
	}
	maps.Copy(r.app, s.program("supervisor"))
	return s.runtime(ctx, r)
}
