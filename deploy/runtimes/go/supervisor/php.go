package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/fission-mt/fission-mt/deploy/runtimes/go/layout"
)

// php runs php-cgi, whose processes each take one call at a time and keep nothing from it, not even a variable.
type php struct {
	*worker
	scripts string
	logs    *logs
}

func startPHP(scripts string, c *container) (language, error) {
	// One stream for both outputs, so that a process's frame comes before all that it prints in that call.
	output, err := newSocket(os.Stdout)
	if err != nil {
		return nil, err
	}
	c.logs.follow(output)
	cmd := exec.Command("php-cgi", "-c", filepath.Join(scripts, "php.ini")) //nolint:gosec // The image names the folder.
	cmd.Env = append(os.Environ(), "PHP_FCGI_CHILDREN="+cmp.Or(os.Getenv("PHP_FCGI_CHILDREN"), "16"), "PHP_FCGI_MAX_REQUESTS=0", c.logs.variable())
	w, err := startWorker(cmd, output, output)
	if err != nil {
		return nil, err
	}
	go c.stopWith(w)
	go func() {
		// A failure costs only time: the load compiles what is missing, and reports what is broken.
		_, _ = gateway{worker: w, fixed: map[string]string{"SCRIPT_FILENAME": filepath.Join(scripts, "warm.php")}}.load(context.Background(), nil)
	}()
	return php{w, scripts, c.logs}, nil
}

func (p php) load(ctx context.Context, request loadRequest) (http.RoundTripper, error) {
	selected, err := selectPHPSources(request)
	if err != nil {
		return nil, err
	}
	p.logs.shortenWith(selected.shortenError)
	// The scripts set the variables anew for each request.
	fixed := map[string]string{"SCRIPT_FILENAME": filepath.Join(p.scripts, "load.php")}
	if len(request.Variables) > 0 {
		variables, err := json.Marshal(request.Variables)
		if err != nil {
			return nil, err
		}
		setLong(fixed, "FISSION_VARIABLES", string(variables))
	}
	entry, err := gateway{worker: p.worker, fixed: fixed}.load(ctx, selected)
	if err != nil {
		return nil, err
	}
	fixed["SCRIPT_FILENAME"] = filepath.Join(p.scripts, "call.php")
	fixed["FISSION_FUNCTION"] = entry

	// getenv looks at the request first, so a header Timeout would take the place of the variable HTTP_TIMEOUT.
	return gateway{worker: p.worker, fixed: fixed, reserved: request.Variables, bodies: phpBodies}, nil
}

// phpSelection also has all of the function's own code, which load.php searches for the stock image's globals.
type phpSelection struct {
	selection
	Sources []string `json:"sources"`
}

// shortenError names files as the function's author does in a warning or a fatal error, which PHP logs itself.
func (s phpSelection) shortenError(line []byte) []byte {
	switch {
	// The place comes at the end of a message, which may have several lines.
	case !bytes.HasPrefix(line, []byte("PHP ")) && !bytes.Contains(line, []byte(" on line ")):
		return line
	case s.Lone:
		return bytes.ReplaceAll(line, []byte(s.Files[0]), []byte(layout.LoneFile))
	}
	return bytes.ReplaceAll(line, []byte(s.Root+"/"), nil)
}

func selectPHPSources(request loadRequest) (phpSelection, error) {
	clean, err := withoutBOMs(request.Filepath)
	if err != nil {
		return phpSelection{}, err
	}
	selected, err := selectSources(clean, request.FunctionName, ".php")
	if err != nil {
		return phpSelection{}, err
	}
	if selected.Lone {
		selected.Root = filepath.Dir(request.Filepath)
		return phpSelection{selected, selected.Files}, nil
	}
	sources, err := allSources(selected.Root, ".php")
	return phpSelection{selected, append(sources, selected.Files...)}, err
}

// multipartForm ends the media type where PHP does.
var multipartForm = regexp.MustCompile(`(?i)^multipart/form-data($|[;, ])`)

// phpBodies sends a multipart form twice. PHP parses it straight from the connection and keeps no copy for php://input,
// so form.php stores the first there, and has the second parsed.
func phpBodies(r *http.Request, variables map[string]string) []io.Reader {
	body := bodyOf(r)
	if r.Method != http.MethodPost || body.Size() == 0 || !multipartForm.MatchString(r.Header.Get("Content-Type")) {
		return []io.Reader{body}
	}
	variables["FISSION_FORM_LENGTH"] = variables["CONTENT_LENGTH"]
	variables["CONTENT_LENGTH"] = strconv.FormatInt(2*body.Size(), 10)
	return []io.Reader{body, bodyOf(r)}
}
