package main

import (
	"encoding/json"
	"log"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// environment takes one specialize call, and passes all else to the function.
type environment struct {
	language   language
	v1CodePath string

	loading  sync.Mutex
	function atomic.Pointer[proxy]
}

type loadRequest struct {
	Filepath         string
	FunctionName     string
	FunctionMetadata struct{ UID string }
}

func (e *environment) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The path as sent: URL.Path would also match encoded spellings.
	path, _, _ := strings.Cut(r.RequestURI, "?")
	if r.Method == http.MethodPost && (path == "/specialize" || path == "/v2/specialize") {
		e.specialize(w, r, path == "/specialize")
	} else if function := e.function.Load(); function != nil {
		function.ServeHTTP(w, r)
	} else {
		http.Error(w, "this pod is not specialized: no function is loaded", http.StatusServiceUnavailable)
	}
}

func (e *environment) specialize(w http.ResponseWriter, r *http.Request, v1 bool) {
	// Not all of 127/8: sidecar proxies hand outside traffic over from 127.0.0.6.
	if host, _, _ := net.SplitHostPort(r.RemoteAddr); host != "127.0.0.1" && host != "::1" {
		http.Error(w, "only the pod's own fetcher may specialize it", http.StatusForbidden)
		return
	}
	var request loadRequest
	if v1 {
		request.Filepath = e.v1CodePath
	} else if json.NewDecoder(r.Body).Decode(&request) != nil || request.Filepath == "" {
		http.Error(w, "a specialize request is JSON with the strings filepath and functionName", http.StatusBadRequest)
		return
	}
	if uid := request.FunctionMetadata.UID; uid != "" && strings.HasPrefix(filepath.Base(request.Filepath), uid) {
		http.Error(w, "this runtime holds one function: set the environment's allowedFunctionsPerContainer to single, not infinite", http.StatusBadRequest)
		return
	}

	e.loading.Lock()
	defer e.loading.Unlock()
	if e.function.Load() != nil {
		http.Error(w, "this pod is already specialized", http.StatusBadRequest)
		return
	}
	transport, err := e.language.load(r.Context(), request.Filepath, request.FunctionName)
	if err != nil {
		message := "cannot load the function: " + err.Error()
		log.Print(message)
		http.Error(w, message, http.StatusInternalServerError)
		return
	}
	e.function.Store(newProxy(transport))
	w.WriteHeader(http.StatusAccepted)
}
