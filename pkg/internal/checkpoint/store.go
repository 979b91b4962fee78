package checkpoint

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

const (
	annotation = "fission.io/checkpoint"
	// roleLabel lets an operator find the Leases, which stay when a namespace ceases to be a tenant.
	roleLabel = "fission.io/checkpoint-of"
	// maxEncoded leaves some of an object's 256 KiB for the annotations of others.
	maxEncoded = 250 << 10
	// maxDecoded bounds what a Lease that the tenant has edited can make the role unpack.
	maxDecoded = 4 << 20
	// maxValues does the same for the number of JSON values, since two bytes of a list can decode to a whole struct.
	maxValues = 200_000
)

// ErrTooLarge says that the state does not fit into a Lease. The checkpoint before it stays.
var ErrTooLarge = errors.New("it is too large")

// gzipWriters are shared, since each takes about 1 MiB.
var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// store reads and writes the annotation of one Lease. Each write is conditional on the last reading, so of two
// writers the later one learns of the earlier.
type store struct {
	leases     clientv1.LeaseInterface
	name, role string
	// writer is written as the Lease's holder, so that the store knows its own write after the answer to it was lost.
	writer string
	// lease is nil when what the API server holds is not known: at first, and after a write that failed.
	lease *coordinationv1.Lease
	// exists says whether the API server has the lease.
	exists bool
	// failed says whether the last write failed.
	failed bool
}

func newStore(leases clientv1.LeaseInterface, role string) *store {
	return &store{leases: leases, name: "fission-mt-" + role + "-checkpoint", role: role, writer: rand.Text()}
}

// read returns what another writer has stored, or nothing if the last write was this store's.
func (s *store) read(ctx context.Context) (others string, err error) {
	lease, err := s.leases.Get(ctx, s.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		s.lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
		s.exists = false
		return "", nil
	}
	if err != nil {
		return "", err
	}
	s.lease, s.exists = lease, true
	if holder := lease.Spec.HolderIdentity; holder != nil && *holder == s.writer {
		return "", nil
	}
	return lease.Annotations[annotation], nil
}

// write makes no request if the data is there already. After a write that failed it always makes one: that write may
// still be on its way, and only a later one makes the API server refuse it.
func (s *store) write(ctx context.Context, data string) (err error) {
	if s.lease.Annotations[annotation] == data && !s.failed {
		return nil
	}
	lease := s.lease.DeepCopy()
	s.lease = nil
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, annotation, data)
	metav1.SetMetaDataLabel(&lease.ObjectMeta, roleLabel, s.role)
	lease.Spec.HolderIdentity = &s.writer
	lease.Spec.RenewTime = new(metav1.NowMicro())
	if s.exists {
		lease, err = s.leases.Update(ctx, lease, metav1.UpdateOptions{})
	} else {
		lease, err = s.leases.Create(ctx, lease, metav1.CreateOptions{})
	}
	s.failed = err != nil
	if err == nil {
		s.lease, s.exists = lease, true
	}
	return err
}

// encode returns JSON, gzipped and in base64.
func encode(state any) (string, error) {
	plain, err := json.Marshal(state)
	if err != nil {
		return "", err
	}
	var compressed bytes.Buffer
	compressor := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(compressor)
	compressor.Reset(&compressed)
	// Writing to a buffer cannot fail.
	_, _ = compressor.Write(plain)
	_ = compressor.Close()
	data := base64.StdEncoding.EncodeToString(compressed.Bytes())
	if len(data) > maxEncoded {
		return "", fmt.Errorf("%w: the limit is %d KiB", ErrTooLarge, maxEncoded>>10)
	}
	return data, checkJSONSize(plain)
}

func checkJSONSize(plain []byte) error {
	if len(plain) > maxDecoded || bytes.Count(plain, []byte(",")) >= maxValues {
		return fmt.Errorf("%w: unpacked, the limits are %d MiB and %d values", ErrTooLarge, maxDecoded>>20, maxValues)
	}
	return nil
}

func decode(data string, into any) error {
	decompressor, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	if err != nil {
		return err
	}
	plain, err := io.ReadAll(io.LimitReader(decompressor, maxDecoded+1))
	if err != nil {
		return err
	}
	if err := checkJSONSize(plain); err != nil {
		return err
	}
	return json.Unmarshal(plain, into)
}
