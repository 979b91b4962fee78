package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"
)

// gateway turns HTTP into CGI (RFC 3875) and back, with one FastCGI connection for each call.
type gateway struct {
	worker *worker
	// fixed are variables that each request has.
	fixed map[string]string
	// reserved are variables that no header may set.
	reserved map[string]string
	// bodies, if set, says what to send in the place of the request's body.
	bodies func(r *http.Request, variables map[string]string) []io.Reader
}

// statusHeader stands for a reply's own header Status, a name that CGI takes for itself.
const statusHeader = "X-Fission-Runtime-Status"

// load posts the order to the worker as JSON. The answer is 200 and a result, or 500 and a message.
func (g gateway) load(ctx context.Context, order any) (string, error) {
	body, err := json.Marshal(order)
	if err != nil {
		return "", err
	}
	ctx = withExchange(ctx, &exchange{call: &call{}, body: storedBody{bytes.NewReader(body), int64(len(body))}})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost/", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := g.RoundTrip(request)
	if err != nil {
		return "", fmt.Errorf("the interpreter ended while it loaded the code: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(string(answer))
	}
	return string(answer), err
}

func (g gateway) RoundTrip(r *http.Request) (*http.Response, error) {
	variables := cgiVariables(r, g.reserved)
	maps.Copy(variables, g.fixed)
	bodies := []io.Reader{bodyOf(r)}
	if g.bodies != nil {
		bodies = g.bodies(r, variables)
	}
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
	if r.ContentLength == 0 {
		_, _ = conn.Write(appendRecord(head, stdinRecord, nil))
	} else {
		go func() { _ = sendRequest(conn, head, bodies) }()
	}
	response, err := readResponse(&output{records: bufio.NewReader(conn)}, conn)
	if err != nil {
		_ = conn.Close()
	}
	return response, err
}

func readResponse(output *output, conn io.Closer) (*http.Response, error) {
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
	if own := header[statusHeader]; own != nil {
		header["Status"] = own
		header.Del(statusHeader)
	}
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
	response := &http.Response{StatusCode: status, Header: http.Header(header), ContentLength: -1, Body: body}
	if output.hasArrived() {
		// ReverseProxy flushes each part of a reply of unknown length. This one can leave in one write.
		whole, err := io.ReadAll(text)
		if err != nil {
			return nil, err
		}
		body.Reader = bytes.NewReader(whole)
		response.Body = body
		response.ContentLength = int64(len(whole))
	}
	return response, nil
}
