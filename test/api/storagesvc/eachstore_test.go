package storagesvc_test

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/fission-mt/fission-mt/test/api/harness"
)

// folder is a place for archives, as a test sees it from behind the service.
type folder struct {
	// service prepares a replica that uses the folder.
	service func() *service
	// plant stores an archive as stock Fission does, and returns its id. The namespace is empty for an unscoped one.
	plant  func(namespace, content string) (id string)
	exists func(id string) bool
}

func onEitherStore(t *testing.T, check func(*testing.T, folder)) {
	t.Run("volume", func(t *testing.T) { check(t, volumeFolder(t)) })
	t.Run("bucket", func(t *testing.T) { check(t, bucketFolder(t)) })
}

func stockName(namespace string) string {
	if namespace == "" {
		return string(uuid.NewUUID())
	}
	return path.Join("_tenant_", namespace, string(uuid.NewUUID()))
}

func volumeFolder(t *testing.T) folder {
	root := t.TempDir()
	return folder{
		service: func() *service {
			s := newService(t)
			s.config.Root = root
			return s
		},
		plant: func(namespace, content string) string {
			id := filepath.Join(root, "fission-functions", stockName(namespace))
			require.NoError(t, os.MkdirAll(filepath.Dir(id), 0o755))
			require.NoError(t, os.WriteFile(id, []byte(content), 0o644))
			return id
		},
		exists: func(id string) bool {
			_, err := os.Stat(id)
			return err == nil
		},
	}
}

func bucketFolder(t *testing.T) folder {
	subdir, s3 := rand.String(8), s3Server.client(t)
	if made, _ := s3.BucketExists(t.Context(), "archives"); !made {
		require.NoError(t, s3.MakeBucket(t.Context(), "archives", minio.MakeBucketOptions{}))
	}
	return folder{
		service: func() *service { return newBucketService(t, subdir) },
		plant: func(namespace, content string) string {
			id := path.Join(subdir, stockName(namespace))
			_, err := s3.PutObject(t.Context(), "archives", id, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{})
			require.NoError(t, err)
			return id
		},
		exists: func(id string) bool {
			_, err := s3.StatObject(t.Context(), "archives", id, minio.StatObjectOptions{})
			return err == nil
		},
	}
}

// pruning makes the replica prune many times a second. A retention of zero is the default one.
func (s *service) pruning(retention time.Duration) *service {
	s.config.PruneEnabled, s.config.PruneInterval, s.config.PruneRetention = true, "100ms", retention
	return s
}

func (s *service) awaitListed(t *testing.T, ids ...string) {
	t.Helper()
	harness.Eventually(t, func(collect *assert.CollectT) { assert.ElementsMatch(collect, ids, s.operator().list(collect)) })
}

// awaitRounds waits until the pruner has made two whole rounds, which the end of a new orphan shows.
func (s *service) awaitRounds(t *testing.T) {
	t.Helper()
	orphan := s.operator().put(t, "orphan")
	harness.Eventually(t, func(collect *assert.CollectT) { assert.NotContains(collect, s.operator().list(collect), orphan) })
}
