package api

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/fission-mt/fission-mt/internal/archive"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
)

type codeUpdated struct {
	Updated bool   `json:"updated" doc:"False while the release is under way"`
	Package string `json:"package"`
	Progress
}

func (d Deploys) update(r *server.Request, settings Settings, query deployQuery, read func() (source, error)) (server.Reply[codeUpdated], error) {
	done, err := d.deploy(r, objects.UpdateOnly, settings, query, read)
	if err != nil {
		return server.Reply[codeUpdated]{}, err
	}
	return replyTo(done, codeUpdated{Updated: done.Release.Proved(), Package: done.Release.Package.GetName(), Progress: done.progress}), nil
}

func (d Deploys) updateSettings(r *server.Request, in withOptionalCode, query deployQuery) (server.Reply[codeUpdated], error) {
	return d.update(r, in.Settings, query, d.fromCode(in.Code))
}

func (d Deploys) updateCode(r *server.Request, in withCode, query deployQuery) (server.Reply[codeUpdated], error) {
	return d.update(r, in.Settings, query, d.fromCode(in.Code))
}

func (d Deploys) updateArchive(r *server.Request, in withArchive, query deployQuery) (server.Reply[codeUpdated], error) {
	return d.update(r, in.Settings, query, fromUpload(r, &in.Archive))
}

type withFiles struct {
	Files map[string]*string `json:"files" large:"true" doc:"Texts by the files' names. Null removes a file. The others stay"`
	// Entries is in what a GET returns.
	Entries any `json:"entries,omitempty" readOnly:"true"`
	Settings
}

func (d Deploys) updateFiles(r *server.Request, in withFiles, query deployQuery) (server.Reply[codeUpdated], error) {
	return d.update(r, in.Settings, query, func() (source, error) {
		current, err := d.Reader.Source(r.Context(), r.Tenant, r.Name, 0)
		if err != nil {
			return source{}, err
		}
		files, err := current.Files()
		if current.ETag == "" {
			return source{}, problem.New(http.StatusConflict, "the function's first release is still under way; edit its files once that has ended")
		}
		if err == nil {
			files, err = editFiles(files, in.Files)
		}
		if err != nil {
			return source{}, err
		}
		zipped, err := archive.FromFiles(files)
		if err != nil {
			return source{}, problem.OfArchive("", err)
		}
		edited := zipSource(zipped, cmp.Or(current.Release.ArchiveName, r.Name+".zip"))
		edited.basedOn = current.ETag
		return edited, nil
	})
}

// editFiles keeps the mode of a file that is written anew.
func editFiles(files []archive.File, texts map[string]*string) ([]archive.File, error) {
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		at := slices.IndexFunc(files, func(file archive.File) bool { return file.Name == name })
		switch text := texts[name]; {
		case text == nil && at < 0:
			return nil, problem.Invalid("files: there is no file %.200q to remove", name)
		case text == nil:
			files = slices.Delete(files, at, at+1)
		case at < 0:
			files = append(files, archive.File{Name: name, Content: []byte(*text)})
		default:
			files[at].Content, files[at].Link = []byte(*text), false
		}
		if len(files) > 2*views.MaxEditableFiles {
			break
		}
	}
	return files, views.CheckEditable(files)
}

type timeoutUpdated struct {
	Updated bool `json:"updated" doc:"False while the release is under way"`
	Timeout int  `json:"timeout"`
	Progress
}

func (d Deploys) updateTimeout(r *server.Request, in withOptionalCode, query deployQuery) (server.Reply[timeoutUpdated], error) {
	if in.Timeout == 0 {
		return server.Reply[timeoutUpdated]{}, problem.Invalid("timeout: it is required here, in seconds from 1 to 3600")
	}
	done, err := d.deploy(r, objects.UpdateOnly, in.Settings, query, d.fromCode(in.Code))
	return replyTo(done, timeoutUpdated{Updated: done.Release.Proved(), Timeout: in.Timeout, Progress: done.progress}), err
}
