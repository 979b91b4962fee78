package checkpoint

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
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
	// maxEncoded leaves some of an object's 256 KiB for the annotations of others.
	maxEncoded = 250 << 10
	// maxDecoded bounds what a Lease that the tenant has edited can make the role unpack.
	maxDecoded = 4 << 20
)

// ErrTooLarge says that the state does not fit into a Lease. The checkpoint before it stays.
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d KiB", maxEncoded>>10)

// packers are shared, since each takes about 1 MiB.
var packers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// store reads and writes the annotation of one Lease. Each write is conditional on the last reading, so of two
// writers the later one learns of the earlier.
type store struct {
	leases clientv1.LeaseInterface
	name   string
	// writer marks this store's writes, so that it knows one whose answer was lost.
	writer string
	// lease is nil when what the API server holds is not known: at first, and after a write that failed.
	lease *coordinationv1.Lease
	// exists says whether the API server has the lease.
	exists bool
	// failed says whether the last write did.
	failed bool
}

func newStore(leases clientv1.LeaseInterface, name string) *store {
	return &store{leases: leases, name: name, writer: rand.Text()}
}

// read returns what another writer has stored, or nothing if the last write was this store's.
func (s *store) read(ctx context.Context) (foreign string, err error) {
	lease, err := s.leases.Get(ctx, s.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		s.lease, s.exists = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: s.name}}, false
		return "", nil
	} else if err != nil {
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
	lease.Spec.HolderIdentity, lease.Spec.RenewTime = &s.writer, new(metav1.NowMicro())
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
	var packed bytes.Buffer
	packer := packers.Get().(*gzip.Writer)
	defer packers.Put(packer)
	packer.Reset(&packed)
	// Writing to a buffer cannot fail.
	_, _ = packer.Write(plain)
	_ = packer.Close()
	data := base64.StdEncoding.EncodeToString(packed.Bytes())
	if len(plain) > maxDecoded || len(data) > maxEncoded {
		return "", ErrTooLarge
	}
	return data, nil
}

func decode(data string, into any) error {
	unpacker, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	if err != nil {
		return err
	}
	return json.NewDecoder(io.LimitReader(unpacker, maxDecoded)).Decode(into)
}
