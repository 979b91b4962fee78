package input

import (
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
)

// MaxFormText bounds all of a form but the content of its files.
const MaxFormText = 256 << 10

var errFormText = problem.TooLarge("the form, its file aside,", MaxFormText)

// Upload is a file in a form. It can be read until the request ends. A field that may be left out is a *Upload.
type Upload struct {
	// Name is the sender's, without its folders. It may be empty.
	Name string
	Size int64
	io.ReaderAt
}

// Schema implements huma.SchemaProvider.
func (Upload) Schema(huma.Registry) *huma.Schema { return &huma.Schema{Format: "binary"} }

// FormBody is a multipart form that is yet to arrive.
type FormBody struct {
	// ContentType names the boundary.
	ContentType string
	// Content is read to its end. If its error is a [problem.Problem], that is the refusal.
	Content io.Reader
	// Save keeps a file somewhere other than in memory.
	Save func(io.Reader) (content io.ReaderAt, size int64, err error)
}

// DecodeForm fills the struct that target points to. An object or a map is written as JSON. So is an array, or else
// its items are separated by commas, or its field is repeated.
func DecodeForm(registry huma.Registry, body FormBody, target any) error {
	_, params, _ := mime.ParseMediaType(body.ContentType)
	if params["boundary"] == "" {
		return problem.Invalid("the body must be %s with a boundary and the file archive, as from curl -F archive=@code.zip", Form)
	}
	f := form{object: newObject(structOf(target)), source: &meteredReader{from: body.Content}, save: body.Save, uploads: map[string]Upload{}}
	// Package multipart takes an EOF among a part's headers for the form's end, so it is never shown one.
	endless := io.MultiReader(f.source, strings.NewReader("\r\n"), cutShort{})
	if err := f.read(multipart.NewReader(endless, params["boundary"])); err != nil {
		// A header that is cut off by a refusal looks malformed.
		if refusal, ok := errors.AsType[*problem.Problem](errors.Join(err, f.source.err)); ok {
			return refusal
		}
		return problem.Invalid("the form is malformed: %.200s", err)
	}
	if err := f.fill(registry, target); err != nil {
		return err
	}
	for name, upload := range f.uploads {
		reflect.Indirect(reflect.ValueOf(target).Elem().FieldByIndex(f.fields[name].Index)).Set(reflect.ValueOf(upload))
	}
	return nil
}

// form is an object that is being read from a multipart form.
type form struct {
	object
	source  *meteredReader
	save    func(io.Reader) (io.ReaderAt, int64, error)
	uploads map[string]Upload
}

func (f form) read(parts *multipart.Reader) error {
	for range maxFields + 1 {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, f.source)
			return err
		}
		if err == nil {
			err = f.readPart(part)
		}
		if err != nil {
			return err
		}
	}
	return errTooManyFields
}

func (f form) readPart(part *multipart.Part) error {
	name := part.FormName()
	if name == "" {
		return errors.New("a part has no name")
	}
	if err := f.checkName("the form", name); err != nil {
		return err
	}
	if indirect(f.fields[name].Type) == reflect.TypeFor[Upload]() {
		return f.readFile(name, part)
	}
	text, err := io.ReadAll(part)
	if err != nil {
		return err
	}
	return f.readText("the form", name, string(text))
}

func (f form) readFile(name string, part *multipart.Part) error {
	content, size, err := f.save(io.TeeReader(part, f.source))
	if err != nil {
		return err
	}
	// This is what a browser sends for a file that was not chosen.
	if size == 0 && part.FileName() == "" {
		f.set(name, nil)
		return nil
	}
	path := strings.ToValidUTF8(part.FileName(), "\uFFFD")
	f.uploads[name] = Upload{Name: path[strings.LastIndex(path, `\`)+1:], Size: size, ReaderAt: content}
	// It satisfies the schema, and makes a pointer point to something.
	f.set(name, struct{}{})
	return nil
}

// cutShort is reached only in a form that lacks its closing boundary.
type cutShort struct{}

func (cutShort) Read([]byte) (int, error) {
	return 0, errors.New("it ends before its closing boundary")
}

// meteredReader holds a form to [MaxFormText], headers included, of which package multipart would take megabytes.
type meteredReader struct {
	from io.Reader
	// text is what has been read, less what turned out to be a file's content.
	text int
	err  error
}

func (m *meteredReader) Read(buffer []byte) (n int, err error) {
	if m.text > MaxFormText {
		m.err = errFormText
	}
	if m.err == nil {
		n, m.err = m.from.Read(buffer)
		m.text += n
	}
	return n, m.err
}

// Write is told a file's content, which does not count.
func (m *meteredReader) Write(content []byte) (int, error) {
	m.text -= len(content)
	return len(content), nil
}
