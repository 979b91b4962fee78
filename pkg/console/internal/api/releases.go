package api

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"unicode/utf8"

	"k8s.io/utils/ptr"

	"github.com/fission-mt/fission-mt/pkg/console/internal/changes"
	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/console/internal/problem"
	"github.com/fission-mt/fission-mt/pkg/console/internal/server"
	"github.com/fission-mt/fission-mt/pkg/console/internal/views"
)

// filesMemory is about what a small zip takes while it is unpacked, and packed again or encoded.
const filesMemory = 4 * views.MaxEditableSize

// Releases serves a function's releases: their list and their source, and the choice among them.
type Releases struct {
	Reader *views.Reader
	Writer *changes.Writer
}

// Register adds its routes.
func (h Releases) Register(s *server.Server) {
	const one = oneFunction + "/releases/{number}"
	s.Add(server.Operation{ID: "listReleases", Method: http.MethodGet, Path: oneFunction + "/releases", Summary: "A function's releases, the newest first"},
		server.NoInput(func(r *server.Request) ([]views.Release, error) {
			return h.Reader.Releases(r.Context(), r.Tenant, r.Name)
		}))
	s.Add(server.Operation{ID: "getRelease", Method: http.MethodGet, Path: one, Summary: "A release with the log of its build so far"},
		server.NoInput(h.get))
	s.Add(server.Operation{ID: "deleteRelease", Method: http.MethodDelete, Path: one, Summary: "Cancel a release that is under way, or drop one that has no calls"},
		server.NoInput(h.delete))
	s.Add(server.Operation{ID: "rollBack", Method: http.MethodPost, Path: oneFunction + "/rollback", Summary: "Make a kept release the current one", Conditional: true},
		server.JSON(h.rollBack))
	s.Add(server.Operation{ID: "splitTraffic", Method: http.MethodPut, Path: oneFunction + "/traffic", Summary: "Give a second release a share of the calls", Conditional: true},
		server.JSON(h.split))
	s.Add(server.Operation{ID: "getArchive", Method: http.MethodGet, Path: oneFunction + "/archive", Summary: "The source, as a zip", Fetches: filesMemory},
		server.Query(h.archive))
	s.Add(server.Operation{ID: "listFiles", Method: http.MethodGet, Path: oneFunction + "/files", Summary: "The files of a small source", Fetches: filesMemory},
		server.Query(h.files))
}

func releaseNumber(r *server.Request) (int, error) {
	text := r.HTTP.PathValue("number")
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 {
		return 0, problem.Missing("release", text)
	}
	return number, nil
}

func (h Releases) get(r *server.Request) (views.ReleaseDetail, error) {
	number, err := releaseNumber(r)
	if err != nil {
		return views.ReleaseDetail{}, err
	}
	return h.Reader.Release(r.Context(), r.Tenant, r.Name, number)
}

type releaseDeleted struct {
	Deleted bool `json:"deleted"`
	Release int  `json:"release"`
}

func (h Releases) delete(r *server.Request) (releaseDeleted, error) {
	number, err := releaseNumber(r)
	if err != nil {
		return releaseDeleted{}, err
	}
	return releaseDeleted{Deleted: true, Release: number}, h.Writer.DeleteRelease(r.Context(), r.Tenant, r.Name, number)
}

type rollback struct {
	Release *int `json:"release,omitempty" minimum:"1" doc:"By default the one before the current one"`
}

type split struct {
	Release int  `json:"release" minimum:"1"`
	Percent *int `json:"percent" minimum:"0" maximum:"100" doc:"Its share of the calls; the current release gets the rest. 0 ends the split, and 100 makes it the current one"`
}

type shifted struct {
	Progress
	Releases []views.Release `json:"releases" nullable:"false"`
}

func (h Releases) rollBack(r *server.Request, in rollback) (server.Reply[shifted], error) {
	return h.shift(r, ptr.Deref(in.Release, 0), 100)
}

func (h Releases) split(r *server.Request, in split) (server.Reply[shifted], error) {
	return h.shift(r, in.Release, *in.Percent)
}

func (h Releases) shift(r *server.Request, release, percent int) (server.Reply[shifted], error) {
	precondition, err := preconditionOf(r)
	if err != nil {
		return server.Reply[shifted]{}, err
	}
	result, err := h.Writer.Shift(r.Context(), r.Tenant, plan.Shift{Function: r.Name, Release: release, Percent: percent, Precondition: precondition})
	if err != nil {
		return server.Reply[shifted]{}, err
	}
	r.Subject.Detail = fmt.Sprintf("release %d gets %d%% of the calls", result.Release.Number, percent)
	function, _ := h.Reader.Outline(result.Snapshot, r.Name, callURL(r))
	return server.Reply[shifted]{ETag: function.ETag, Body: shifted{Progress: progressOf(result, function), Releases: views.ListReleases(result.Snapshot, r.Name)}}, nil
}

type releaseQuery struct {
	Release *int `json:"release,omitempty" minimum:"1" doc:"By default the current one"`
}

func (h Releases) archive(r *server.Request, query releaseQuery) (server.Download, error) {
	opened, err := h.Reader.Source(r.Context(), r.Tenant, r.Name, ptr.Deref(query.Release, 0))
	return server.Download{Filename: fmt.Sprintf("%s-%d.zip", r.Name, opened.Release.Number), Size: opened.Size, Content: opened.ReadCloser}, err
}

type sourceEntry struct {
	Name   string `json:"name"`
	Size   int    `json:"size"`
	Digest string `json:"digest" doc:"The SHA-256 of its content"`
}

type sourceFiles struct {
	Release int               `json:"release"`
	Files   map[string]string `json:"files" doc:"Texts by the files' names, as a PUT takes them. Links, and files that are not UTF-8 text, are left out"`
	Entries []sourceEntry     `json:"entries" nullable:"false" doc:"All files, in order of name"`
}

func (h Releases) files(r *server.Request, query releaseQuery) (server.Reply[sourceFiles], error) {
	opened, err := h.Reader.Source(r.Context(), r.Tenant, r.Name, ptr.Deref(query.Release, 0))
	if err != nil {
		return server.Reply[sourceFiles]{}, err
	}
	files, err := opened.Files()
	listed := sourceFiles{Release: opened.Release.Number, Files: map[string]string{}}
	for _, file := range files {
		listed.Entries = append(listed.Entries, sourceEntry{Name: file.Name, Size: len(file.Content), Digest: objects.FileDigest(file.Content)})
		if !file.Link && utf8.Valid(file.Content) && !slices.Contains(file.Content, 0) {
			listed.Files[file.Name] = string(file.Content)
		}
	}
	return server.Reply[sourceFiles]{ETag: opened.ETag, Body: listed}, err
}
