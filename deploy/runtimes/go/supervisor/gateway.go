package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"
)

// gateway turns HTTP into CGI (RFC 3875) and back, with one FastCGI connection for each call.
type gateway struct {
	worker *worker
	fixed  map[string]string
}

func (g gateway) RoundTrip(r *http.Request) (*http.Response, error) {
	variables := cgiVariables(r)
	maps.Copy(variables, g.fixed)
	head, err := requestHead(variables)
	if err != nil {
		return nil, err
	}
	conn, err := g.worker.dial(r.Context())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(r.Context(), func() { _ = conn.Close() })
	// A script may answer before it has read the body, or never read it, so only the answer counts.
	go func() { _ = sendRequest(conn, head, cmp.Or[io.Reader](r.Body, http.NoBody)) }()
	response, err := readResponse(&output{records: bufio.NewReader(conn)}, conn)
	if err != nil {
		_ = conn.Close()
	}
	return response, err
}

func cgiVariables(r *http.Request) map[string]string {
	caller, callerPort, _ := net.SplitHostPort(r.RemoteAddr)
	server, serverPort, _ := net.SplitHostPort(r.Host)
	variables := map[string]string{
		"GATEWAY_INTERFACE": "CGI/1.1",
		"SERVER_PROTOCOL":   "HTTP/1.1",
		"SERVER_NAME":       cmp.Or(server, r.Host),
		"SERVER_PORT":       cmp.Or(serverPort, "80"),
		"REMOTE_ADDR":       caller,
		"REMOTE_PORT":       callerPort,
		"REQUEST_METHOD":    r.Method,
		"REQUEST_URI":       r.URL.RequestURI(),
		"SCRIPT_NAME":       "",
		"PATH_INFO":         r.URL.EscapedPath(),
		"QUERY_STRING":      r.URL.RawQuery,
		"CONTENT_LENGTH":    strconv.FormatInt(r.ContentLength, 10),
		"HTTP_HOST":         r.Host,
	}
	for name, values := range r.Header {
		variable := "HTTP_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		switch {
		// HTTP clients take HTTP_PROXY for their setting, and X_Name would pass for the router's X-Name.
		case name == "Proxy", name == "Content-Length", strings.Contains(name, "_") && !strings.HasPrefix(name, "X-Fission-Params-"):
		case name == "Content-Type":
			variables["CONTENT_TYPE"] = values[0]
		case name == "Cookie":
			variables[variable] = strings.Join(values, "; ")
		default:
			variables[variable] = strings.Join(values, ", ")
		}
	}
	return variables
}

func readResponse(output io.Reader, conn io.Closer) (*http.Response, error) {
	text := bufio.NewReader(output)
	header, err := textproto.NewReader(text).ReadMIMEHeader()
	if err != nil {
		return nil, err
	}
	code, _, _ := strings.Cut(cmp.Or(header.Get("Status"), "200"), " ")
	status, err := strconv.Atoi(code)
	if err != nil || status < 200 || status > 999 {
		return nil, fmt.Errorf("%q is not the status of a response", code)
	}
	header.Del("Status")
	if status == http.StatusNoContent || status == http.StatusNotModified {
		// The server would refuse a body, and the proxy then drop the connection.
		if _, err := io.Copy(io.Discard, text); err != nil {
			return nil, err
		}
	}
	body := struct {
		io.Reader
		io.Closer
	}{text, conn}
	return &http.Response{StatusCode: status, Header: http.Header(header), ContentLength: -1, Body: body}, nil
}
