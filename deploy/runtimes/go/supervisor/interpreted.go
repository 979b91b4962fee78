package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
)

// interpreted runs a FastCGI application. It starts with the pod, so that a cold start does not wait for the interpreter.
//
// The first request has the variable FISSION_LOAD and a selection as its body. The answer is 500 and a message,
// or 200 and a text that comes back with each call as FISSION_FUNCTION.
type interpreted struct {
	*worker
	extension              string
	loadScript, callScript string
}

type php struct{ *interpreted }

func (p php) load(ctx context.Context, codePath, entryPoint string) (http.RoundTripper, error) {
	clean, err := withoutBOMs(codePath)
	if err != nil {
		return nil, err
	}
	return p.interpreted.load(ctx, clean, entryPoint)
}

func startPHP(scripts string, workerLost func(error)) (language, error) {
	cmd := exec.Command("php-cgi", "-c", filepath.Join(scripts, "php.ini")) //nolint:gosec // The image names the folder.
	cmd.Env = append(os.Environ(), "PHP_FCGI_CHILDREN="+cmp.Or(os.Getenv("PHP_FCGI_CHILDREN"), "16"), "PHP_FCGI_MAX_REQUESTS=0")
	p := &interpreted{extension: ".php", loadScript: filepath.Join(scripts, "load.php"), callScript: filepath.Join(scripts, "call.php")}
	return php{p}, p.start(cmd, workerLost)
}

func startRuby(scripts string, workerLost func(error)) (language, error) {
	cmd := exec.Command("ruby", "--encoding=UTF-8", filepath.Join(scripts, "worker.rb")) //nolint:gosec // The image names the folder.
	ruby := &interpreted{extension: ".rb"}
	return ruby, ruby.start(cmd, workerLost)
}

func (i *interpreted) start(cmd *exec.Cmd, workerLost func(error)) (err error) {
	cmd.Stderr = os.Stderr
	i.worker, err = startWorker(cmd)
	if err == nil {
		go func() { workerLost(i.wait()) }()
	}
	return err
}

func (i *interpreted) load(ctx context.Context, codePath, entryPoint string) (http.RoundTripper, error) {
	selected, err := selectSources(codePath, entryPoint, i.extension)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(selected)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "/", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	loader := gateway{i.worker, map[string]string{"SCRIPT_FILENAME": i.loadScript, "FISSION_LOAD": "1"}}
	response, err := loader.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("the interpreter ended while it loaded the code: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(string(answer))
	}
	return gateway{i.worker, map[string]string{"SCRIPT_FILENAME": i.callScript, "FISSION_FUNCTION": string(answer)}}, nil
}
