// Package postgres runs a real PostgreSQL server for the tests of one package:
//
//	var server postgres.Server
//
//	func TestMain(m *testing.M) {
//		defer server.Close()
//		m.Run()
//	}
//
//	func TestRecords(t *testing.T) {
//		url := server.Database(t)
//	}
package postgres

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fission-mt/fission-mt/test/checkout"
)

// Server starts with its first database. The zero Server is ready for use.
type Server struct {
	mu      sync.Mutex
	dir     string
	port    int
	running *exec.Cmd
}

// Database makes an empty database, and returns its URL. It has no schema yet.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == "" {
		require.NoError(t, s.initialize())
	}
	require.NoError(t, s.startLocked(t.Context()))
	conn, err := pgx.Connect(t.Context(), s.url("postgres"))
	require.NoError(t, err)
	defer conn.Close(t.Context())
	name := "test_" + rand.String(8)
	_, err = conn.Exec(t.Context(), "CREATE DATABASE "+name)
	require.NoError(t, err)
	return s.url(name)
}

// Crash stops the server at once, for all its databases, until restart is called or the test ends.
func (s *Server) Crash(t testing.TB) (restart func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopLocked()
	restart = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		require.NoError(t, s.startLocked(context.Background()))
	}
	t.Cleanup(restart)
	return restart
}

// Close stops the server, and deletes its files.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopLocked()
	_ = os.RemoveAll(s.dir)
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://fission@127.0.0.1:%d/%s?sslmode=disable", s.port, database)
}

func (s *Server) initialize() error {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	s.port = listener.Addr().(*net.TCPAddr).Port
	s.dir, err = os.MkdirTemp("", "fission-postgres-")
	if err != nil {
		return err
	}
	output, err := command("initdb", "--pgdata="+s.dir, "--username=fission", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C.UTF-8").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb, which hack/install-tools.sh apiserver installs: %w: %s", err, output)
	}
	return nil
}

func (s *Server) startLocked(ctx context.Context) error {
	if s.running != nil {
		return nil
	}
	log, err := os.Create(filepath.Join(s.dir, "server.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	// The machine does not crash during a test, so nothing needs to reach the disk.
	server := command("postgres", "-D", s.dir, "-p", fmt.Sprint(s.port), "--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--fsync=off")
	server.Stderr = log
	if err := server.Start(); err != nil {
		return err
	}
	s.running = server
	err = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		conn, err := pgx.Connect(ctx, s.url("postgres"))
		return err == nil && conn.Close(ctx) == nil, nil
	})
	if err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("waiting for PostgreSQL: %w: %s", err, output)
	}
	return nil
}

func (s *Server) stopLocked() {
	if s.running != nil {
		_ = s.running.Process.Signal(syscall.SIGQUIT)
		_ = s.running.Wait()
		s.running = nil
	}
}

// command ends with the tests, however they end. PostgreSQL refuses to run as root, and no other user may be able to
// read root's cache. So root runs it in a user namespace, in which it has another number.
func command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), checkout.Path(".local/prefix/postgresql/bin/"+program), args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 {
		const nobody = 65534
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: 0, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getegid(), Size: 1}}
	}
	return cmd
}
