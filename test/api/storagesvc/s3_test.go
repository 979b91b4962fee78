package storagesvc_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-mt/fission-mt/test/api/harness"
	"github.com/fission-mt/fission-mt/test/checkout"
)

const s3Key, s3Secret = "test-key", "test-secret"

// s3Server is shared by all tests, since it takes seconds to start. Each uses a subdirectory of its own.
var s3Server seaweed

// seaweed is SeaweedFS, with all its ports on a loopback address of its own.
type seaweed struct {
	dir, endpoint string
	process       *exec.Cmd
	startErr      error
}

// newBucketService prepares a replica that keeps its archives in that subdirectory of the bucket "archives".
func newBucketService(t *testing.T, subdir string) *service {
	s3Server.client(t)
	s := newService(t)
	s.config.Type, s.config.S3Endpoint, s.config.S3Bucket, s.config.S3Subdir = "s3", "http://"+s3Server.endpoint, "archives", subdir
	s.config.S3AccessKeyID, s.config.S3SecretAccessKey, s.config.S3Region = s3Key, s3Secret, "us-east-1"
	return s
}

func (w *seaweed) client(t *testing.T) *minio.Client {
	require.NoError(t, w.startErr, "hack/install-tools.sh s3 installs weed")
	t.Cleanup(func() {
		if log, _ := os.ReadFile(filepath.Join(w.dir, "log")); t.Failed() {
			t.Logf("log of weed:\n%s", log)
		}
	})
	client, err := minio.New(w.endpoint, &minio.Options{Creds: credentials.NewStaticV4(s3Key, s3Secret, ""), Region: "us-east-1", MaxRetries: 1})
	require.NoError(t, err)
	harness.Eventually(t, func(collect *assert.CollectT) {
		_, err := client.ListBuckets(t.Context())
		assert.NoError(collect, err)
	})
	return client
}

func (w *seaweed) start() error {
	dir, err := os.MkdirTemp("", "weed-")
	if err != nil {
		return err
	}
	ip := harness.LoopbackIP()
	w.dir, w.endpoint = dir, net.JoinHostPort(ip, "8333")
	identities := fmt.Sprintf(`{"identities":[{"name":"test","actions":["Admin"],"credentials":[{"accessKey":%q,"secretKey":%q}]}]}`, s3Key, s3Secret)
	if err := os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600); err != nil {
		return err
	}
	output, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return err
	}
	defer output.Close()

	weed := exec.CommandContext(context.Background(), checkout.Path(".local/bin/weed"), "-logtostderr", "server",
		"-dir="+dir, "-ip="+ip, "-ip.bind="+ip, "-master.telemetry=false", "-master.volumeSizeLimitMB=256",
		"-master.peers=none", "-volume.port=9340", "-volume.max=16", "-volume.minFreeSpace=0", "-filer.localSocket="+filepath.Join(dir, "filer"),
		"-s3", "-s3.ip.bind="+ip, "-s3.port.iceberg=0", "-s3.config="+filepath.Join(dir, "s3.json"), "-s3.localSocket="+filepath.Join(dir, "s3"))
	weed.Dir = dir
	// By default a bucket's first object makes seven volumes, and one is enough.
	weed.Env = []string{"HOME=" + dir, "TMPDIR=" + dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	weed.Stdout, weed.Stderr = output, output
	weed.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := weed.Start(); err != nil {
		return err
	}
	w.process = weed
	return nil
}

func (w *seaweed) stop() {
	if w.process != nil {
		_ = w.process.Process.Kill()
		_ = w.process.Wait()
	}
	_ = os.RemoveAll(w.dir)
}
