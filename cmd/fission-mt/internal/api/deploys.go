package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"regexp"
	"time"
)

// uploadTimeout is the console's own limit on an upload, and the wait for the release after it.
const uploadTimeout = 30*time.Minute + requestTimeout

// Settings are all of a function but its code. One that is left out gets its default.
type Settings struct {
	Project     string            `json:"project"`
	Language    string            `json:"language,omitempty"`
	Environment string            `json:"environment,omitempty"`
	Entrypoint  string            `json:"entrypoint,omitempty"`
	Route       string            `json:"route,omitempty"`
	Methods     []string          `json:"methods,omitempty"`
	Access      string            `json:"access,omitempty"`
	CORS        *CORS             `json:"cors,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	Secrets     []string          `json:"secrets,omitempty"`
	Memory      string            `json:"memory,omitempty"`
	Timeout     int               `json:"timeout,omitempty"`
}

// Action is what a deploy does to a function or a schedule.
type Action string

// The actions.
const (
	None   Action = "none"
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
)

// Preview is what a deploy would do.
type Preview struct {
	Action    Action   `json:"action"`
	NeedsCode bool     `json:"needs_code"`
	Changes   []Change `json:"changes"`
	// Schedules are to be written after the function, in this order.
	Schedules []ScheduleAction `json:"schedules"`
	// These are the function's as it is now.
	Project string `json:"project"`
	Release int    `json:"release"`
	URL     string `json:"url"`
	ETag    string `json:"etag"`
	// Foreign says that it was made with kubectl or the stock command.
	Foreign bool `json:"foreign"`
}

// RouteConflict is the console's refusal of a route that another of the tenant's functions has.
type RouteConflict struct {
	// Route is as the holder has it. Holder is empty for a trigger that splits its calls.
	Route, Holder string
}

var routeConflictForm = regexp.MustCompile(`^another of your functions has the route (.*), namely (\S*);`)

// RouteConflictOf reports whether the error is one.
func RouteConflictOf(err error) (RouteConflict, bool) {
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Status == http.StatusConflict {
		if parts := routeConflictForm.FindStringSubmatch(refusal.Message); parts != nil {
			return RouteConflict{Route: parts[1], Holder: parts[2]}, true
		}
	}
	return RouteConflict{}, false
}

// Change is one setting that differs.
type Change struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
}

// ScheduleAction is one write of a schedule.
type ScheduleAction struct {
	Name   string `json:"name"`
	Action Action `json:"action"`
}

// Preview refuses what [Client.PutFunction] would, and changes nothing.
func (c *Client) Preview(ctx context.Context, name string, settings Settings, codeDigest string, schedules []ScheduleSpec) (Preview, error) {
	body := struct {
		Settings
		CodeDigest string         `json:"code_digest"`
		Schedules  []ScheduleSpec `json:"schedules,omitempty"`
	}{settings, codeDigest, schedules}
	return fetch[Preview](ctx, c, newRequest(http.MethodPost, "functions", name, "preview").withJSON(body).idempotent())
}

// Upload is a function's code.
type Upload struct {
	Zip  io.ReaderAt
	Size int64
	// Progress is told, from another goroutine, how many bytes have been sent. A retry begins again at 0.
	Progress func(sent int64)
}

// PutFunction replaces the function that has the ETag, or creates one if that is empty. Without an upload the code stays.
// It waits up to a minute for the release; after that the function's state is "building".
func (c *Client) PutFunction(ctx context.Context, name, etag string, settings Settings, code *Upload) (Function, error) {
	// Sent twice, it joins the first or fails its precondition.
	r := newRequest(http.MethodPut, "functions", name).idempotent()
	if etag == "" {
		r.header.Set("If-None-Match", "*")
	} else {
		r.header.Set("If-Match", etag)
	}
	if code == nil {
		return fetch[Function](ctx, c, r.withJSON(settings))
	}
	return fetch[Function](ctx, c, r.withForm(settings, name+".zip", code))
}

// withForm keeps only what surrounds the zip in memory. The length is known, so a proxy or the console can refuse at once.
func (r *request) withForm(settings Settings, filename string, code *Upload) *request {
	// Settings always encode, and a buffer takes every write.
	encoded, _ := json.Marshal(settings)
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(encoded, &fields)
	var frame bytes.Buffer
	form := multipart.NewWriter(&frame)
	for name, value := range fields {
		// A form has a text as it is, and anything else as JSON.
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		_ = form.WriteField(name, text)
	}
	_, _ = form.CreateFormFile("archive", filename)
	headLength := frame.Len()
	_ = form.Close()

	r.header.Set("Content-Type", form.FormDataContentType())
	r.timeout = uploadTimeout
	r.body = func() (io.Reader, int64) {
		head, tail := frame.Bytes()[:headLength], frame.Bytes()[headLength:]
		zip := &progressReader{from: io.NewSectionReader(code.Zip, 0, code.Size), report: code.Progress}
		return io.MultiReader(bytes.NewReader(head), zip, bytes.NewReader(tail)), int64(frame.Len()) + code.Size
	}
	return r
}

type progressReader struct {
	from   io.Reader
	sent   int64
	report func(int64)
}

func (r *progressReader) Read(buffer []byte) (int, error) {
	n, err := r.from.Read(buffer)
	r.sent += int64(n)
	r.report(r.sent)
	return n, err
}
