package main

import (
	"archive/zip"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/internal/agentapi"
)

const (
	maxIdleKiB = 4 << 10
	// manyCores has Go start as it would on a large node.
	manyCores = "GOMAXPROCS=192"
)

// anonymousKiB is the memory that the agent holds, and that no other process can share.
func (p *process) anonymousKiB() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	require.NoError(p.t, err)
	_, value, _ := strings.Cut(string(status), "RssAnon:")
	var kib int
	_, err = fmt.Sscan(value, &kib)
	require.NoError(p.t, err)
	return kib
}

// peakKiB is the most that the agent is seen to hold during the work.
func (p *process) peakKiB(work func()) int {
	done, peak := make(chan struct{}), make(chan int, 1)
	go func() {
		for most := 0; ; {
			select {
			case <-done:
				peak <- max(most, p.anonymousKiB())
				return
			case <-time.After(2 * time.Millisecond):
				most = max(most, p.anonymousKiB())
			}
		}
	}()
	func() {
		defer close(done)
		work()
	}()
	return <-peak
}

// probe asks as the kubelet does.
func (p *process) probe() {
	response, err := http.Get(p.url + agentapi.ReadyPath)
	require.NoError(p.t, err)
	require.NoError(p.t, response.Body.Close())
}

// writeZip returns the path of a zip with that many files of random bytes.
func writeZip(t testing.TB, files int, bytesEach int64) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "archive.zip"))
	require.NoError(t, err)
	defer file.Close()
	writer, random := zip.NewWriter(file), rand.NewChaCha8([32]byte{})
	for i := range files {
		entry, err := writer.CreateHeader(&zip.FileHeader{Name: fmt.Sprintf("node_modules/package-%d/file-%d.js", i/20, i), Method: zip.Store})
		require.NoError(t, err)
		_, err = io.CopyN(entry, random, bytesEach)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return file.Name()
}

// storageOf gives that file for any GET, and drops what is uploaded.
func storageOf(path string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.ServeFile(w, r, path)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, `{"id":"one"}`)
	}
}

func (p *process) upload(request agentapi.UploadRequest) agentapi.Archive {
	var result agentapi.UploadResult
	request.Filename = "deployarchive"
	require.NoError(p.t, p.callWith(tenantKey, agentapi.UploadPath, request, &result))
	return result.Archive
}

func TestAnArchivePassesInConstantMemoryWhichIsThenReturned(t *testing.T) {
	const archiveKiB = 32 << 10
	storage := httptest.NewServer(storageOf(writeZip(t, 1, archiveKiB<<10)))
	defer storage.Close()
	agent := newProcess(t, agentapi.Config{}, nil).start(manyCores)
	assert.Less(t, agent.peakKiB(func() {
		require.NoError(t, agent.specialize(agentapi.Archive{URL: storage.URL, Stored: true}))
		agent.upload(agentapi.UploadRequest{StorageURL: storage.URL})
	}), archiveKiB/2)
	for range 500 {
		agent.probe()
	}
	assert.EventuallyWithT(t, func(t *assert.CollectT) { assert.LessOrEqual(t, agent.anonymousKiB(), maxIdleKiB) }, 30*time.Second, 20*time.Millisecond)
}

// BenchmarkMemory reports the released binary's anonymous memory at its peak during some work, and two seconds after it.
//
//	go test ./cmd/fission-agent -run '^$' -bench Memory -benchtime 1x
func BenchmarkMemory(b *testing.B) {
	large := httptest.NewServer(storageOf(writeZip(b, 50, 10_000_000)))
	defer large.Close()
	many := httptest.NewServer(storageOf(writeZip(b, 50_000, 100)))
	defer many.Close()
	secure := httptest.NewTLSServer(storageOf(writeZip(b, 10, 1000)))
	defer secure.Close()
	// The system's certificates are loaded beside this one.
	certificates := b.TempDir()
	require.NoError(b, os.WriteFile(certificates+"/test.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	images := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithBlobHandler(registry.NewDiskBlobHandler(b.TempDir()))))
	defer images.Close()
	host := images.Listener.Addr().String()

	load := func(archive agentapi.Archive) func(*process) {
		return func(p *process) { require.NoError(p.t, p.specialize(archive)) }
	}
	loadLarge := load(agentapi.Archive{URL: large.URL, Stored: true})
	for _, test := range []struct {
		name         string
		before, work func(*process)
	}{
		{name: "fresh", work: func(*process) {}},
		{name: "probes", work: func(p *process) {
			for range 2000 {
				p.probe()
			}
		}},
		{name: "literal", work: load(agentapi.Archive{Literal: []byte("code")})},
		{name: "https", work: load(agentapi.Archive{URL: secure.URL})},
		{name: "50000-files", work: load(agentapi.Archive{URL: many.URL, Stored: true})},
		{name: "500MB-down", work: loadLarge},
		{name: "500MB-up", before: loadLarge, work: func(p *process) { p.upload(agentapi.UploadRequest{StorageURL: large.URL}) }},
		{name: "500MB-push-pull", before: loadLarge, work: func(p *process) {
			load(p.upload(agentapi.UploadRequest{Push: &agentapi.Push{Repository: host + "/large"}}))(p)
		}},
	} {
		b.Run(test.name, func(b *testing.B) {
			for b.Loop() {
				agent := newProcess(b, agentapi.Config{InsecureRegistries: []string{host}}, nil).start(manyCores, "SSL_CERT_DIR="+certificates)
				if test.before != nil {
					test.before(agent)
				}
				start := time.Now()
				b.ReportMetric(float64(agent.peakKiB(func() { test.work(agent) }))/1024, "peak-MiB")
				b.ReportMetric(time.Since(start).Seconds(), "work-s")
				time.Sleep(2 * time.Second)
				b.ReportMetric(float64(agent.anonymousKiB())/1024, "idle-MiB")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
