// The probe, which ../../doc.go describes.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

var (
	variablesAtLoad = variables()
	dataAtLoad      = data()
)

func init() {
	fmt.Println("probe loaded")
	switch os.Getenv("PROBE_LOAD") {
	case "throw":
		fail()
	case "exit":
		os.Exit(3)
	}
}

func fail() {
	panic("secret") // throws here
}

func variables() map[string]string {
	all := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		all[name] = value
	}
	return all
}

func data() string {
	text, _ := os.ReadFile("d.txt")
	return string(text)
}

func await(file string) {
	for _, err := os.Stat(file); err != nil; _, err = os.Stat(file) {
		time.Sleep(10 * time.Millisecond)
	}
}

func linger(file string) {
	for _, err := os.Stat(file); err == nil; _, err = os.Stat(file) {
		time.Sleep(20 * time.Millisecond)
		fmt.Println("lingering")
	}
}

func Handler(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	file := r.Header.Get("X-Probe-File")
	switch action := r.Header.Get("X-Probe"); action {
	case "form":
		r.Body = io.NopCloser(bytes.NewReader(body))
		json.NewEncoder(w).Encode(map[string]any{"a": r.PostFormValue("a"), "body": body})
	case "state":
		child, _ := exec.Command("/usr/bin/env", "-0").Output()
		json.NewEncoder(w).Encode(map[string]any{
			"variablesAtLoad": variablesAtLoad, "variables": variables(), "child": string(child), "dataAtLoad": dataAtLoad, "data": data(),
		})
	case "reply":
		var order struct {
			Status  int
			Headers http.Header
			Body    []byte
		}
		json.Unmarshal(body, &order)
		for name, values := range order.Headers {
			w.Header()[name] = values
		}
		w.WriteHeader(order.Status)
		w.Write(order.Body)
	case "text":
		fmt.Fprint(w, "é✓")
	case "stream", "cut":
		fmt.Fprint(w, "first")
		w.(http.Flusher).Flush()
		await(file)
		if action == "cut" {
			fail()
		}
		fmt.Fprint(w, "last")
	case "throw":
		fail()
	case "print":
		printTo(r.Header.Get("X-Probe-To"), string(body))
	case "hold":
		fmt.Print(string(body))
		os.WriteFile(file+".held", nil, 0o600)
		await(file)
		fmt.Print(string(body))
		fmt.Fprint(w, "held")
	case "linger":
		go linger(file)
	case "kill":
		os.WriteFile(file, body, 0o600)
		syscall.Kill(os.Getpid(), syscall.SIGKILL)
	default:
		json.NewEncoder(w).Encode(echo(r, body))
	}
}

func printTo(to, text string) {
	switch to {
	case "stdout":
		fmt.Print(text)
	case "stderr":
		// As a library would, whose source the builder leaves alone.
		stderr := os.Stderr
		stderr.WriteString(text)
	case "logger":
		slog.Info(text)
	case "elsewhere":
		done := make(chan bool)
		go func() {
			fmt.Print(text)
			close(done)
		}()
		<-done
	}
}

func echo(r *http.Request, body []byte) map[string]any {
	headers := map[string]string{}
	for name, values := range r.Header {
		separator := ", "
		if name == "Cookie" {
			separator = "; "
		}
		headers[strings.ToLower(name)] = strings.Join(values, separator)
	}
	params := map[string]string{}
	for _, name := range []string{"userId", "user_id", "rest"} {
		if value := r.PathValue(name); value != "" {
			params[name] = value
		}
	}
	return map[string]any{
		"method": r.Method, "target": r.RequestURI, "path": r.URL.Path, "scheme": r.URL.Scheme, "host": r.URL.Host,
		"link":    r.URL.Scheme + "://" + r.Host + r.Header.Get("X-Fission-Full-Url"),
		"headers": headers, "lookup": r.Header.Get(r.Header.Get("X-Probe-Lookup")), "params": params, "body": body,
		"proxy": os.Getenv("HTTP_PROXY"), "everything": fmt.Sprint(r.Header, r.Trailer),
	}
}
