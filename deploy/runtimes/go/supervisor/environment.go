package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

// maxLoadRequest has room for 512 KiB of variables, each byte of which JSON has escaped.
const maxLoadRequest = 4 << 20

// environment takes one specialize call, and passes all else to the function.
type environment struct {
	language   language
	container  *container
	v1CodePath string

	loading  sync.Mutex
	function atomic.Pointer[function]
}

// function joins the code and its credential, so that no call can find one without the other.
type function struct {
	*proxy
	credential *agentapi.Credential
}

type loadRequest struct {
	Filepath         string
	FunctionName     string
	FunctionMetadata struct{ UID string }
	Credential       *agentapi.Credential
	Variables        map[string]string
}

// rawPath is the path as sent. URL.Path is decoded, and URL.EscapedPath may encode it differently.
func rawPath(r *http.Request) string {
	if !strings.HasPrefix(r.RequestURI, "/") {
		return r.URL.EscapedPath()
	}
	path, _, _ := strings.Cut(r.RequestURI, "?")
	return path
}

func (e *environment) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := rawPath(r)
	function := e.function.Load()
	switch {
	case r.Method == http.MethodPost && (path == "/specialize" || path == "/v2/specialize"):
		e.specialize(w, r, path == "/specialize")
	case isHello(r) && function == nil:
		answerHello(w, r, nil)
	case isHello(r):
		answerHello(w, r, function.credential)
	case function == nil:
		http.Error(w, "this pod is not specialized: no function is loaded", http.StatusServiceUnavailable)
	case authenticate(w, r, function.credential):
		function.ServeHTTP(w, r)
	}
}

func (e *environment) specialize(w http.ResponseWriter, r *http.Request, v1 bool) {
	// Not all of 127/8: sidecar proxies hand outside traffic over from 127.0.0.6.
	if host, _, _ := net.SplitHostPort(r.RemoteAddr); host != "127.0.0.1" && host != "::1" {
		w.Header().Set("Connection", "close")
		http.Error(w, "only the pod's own agent may specialize it", http.StatusForbidden)
		return
	}
	request, err := e.readLoadRequest(http.MaxBytesReader(w, r.Body, maxLoadRequest), v1)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	e.loading.Lock()
	defer e.loading.Unlock()
	if e.function.Load() != nil {
		http.Error(w, "this pod is already specialized", http.StatusBadRequest)
		return
	}
	killsBefore := memoryKills(e.container.cgroup)
	transport, err := e.language.load(r.Context(), request)
	e.container.logs.flush()
	if err != nil {
		e.container.exitIfOutOfMemory(killsBefore)
		log.Print("cannot load the function: ", err)
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	e.function.Store(&function{newProxy(transport, e.container), request.Credential})
	w.WriteHeader(http.StatusAccepted)
}

// readLoadRequest's errors quote nothing of the body, which holds secrets.
func (e *environment) readLoadRequest(body io.Reader, v1 bool) (loadRequest, error) {
	var request loadRequest
	err := json.NewDecoder(body).Decode(&request)
	if v1 {
		request = loadRequest{Filepath: e.v1CodePath, Credential: request.Credential, Variables: request.Variables}
	}
	if emptyV1 := v1 && errors.Is(err, io.EOF); (err != nil && !emptyV1) || request.Filepath == "" {
		return request, errors.New("a specialize request is JSON of at most 4 MiB, with the strings filepath and functionName; its variables are strings too")
	}
	if c := request.Credential; c != nil && (c.Key == "" || c.Token == "") {
		return request, errors.New("a credential needs a key and a token")
	}
	for name, value := range request.Variables {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return request, errors.New("a variable needs a name without =, and can hold no NUL")
		}
	}
	if uid := request.FunctionMetadata.UID; uid != "" && strings.HasPrefix(filepath.Base(request.Filepath), uid) {
		return request, errors.New("this runtime holds one function: set the environment's allowedFunctionsPerContainer to single, not infinite")
	}
	return request, nil
}
