package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	uuidPattern  = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	maxKeyLength = 1024
	maxSinglePut = 5 << 30
	// elsewhereDir, in marksDir, holds the marks of archives that are outside our subdirectory.
	elsewhereDir = "_elsewhere_"
)

// A bucket may hold other things, which must be neither served nor pruned.
var (
	// keyEnd finds an archive's name at the end of a key, whatever the subdirectory.
	keyEnd      = regexp.MustCompile(`(^|/)((` + tenantDir + `/[^/]+/)?` + uuidPattern + `)$`)
	archiveName = regexp.MustCompile(`^(` + tenantDir + `/[^/]+/)?` + uuidPattern + `$`)
)

// BucketSettings say where a bucket is.
type BucketSettings struct {
	Endpoint, Region, Name, Subdir string
	AccessKeyID, SecretAccessKey   string
}

// Bucket is a [Store] in S3. Its ids are the objects' keys.
type Bucket struct {
	client *minio.Client
	name   string
	// prefix is empty, or ends with a slash.
	prefix string
}

// OpenBucket creates the bucket if need be.
func OpenBucket(ctx context.Context, settings BucketSettings) (*Bucket, error) {
	endpoint, err := parseEndpoint(settings.Endpoint)
	if err != nil {
		return nil, err
	}
	identity := credentials.NewStaticV4(settings.AccessKeyID, settings.SecretAccessKey, "")
	if settings.AccessKeyID == "" {
		identity = credentials.NewIAM("")
	}
	client, err := minio.New(endpoint.Host, &minio.Options{Creds: identity, Secure: endpoint.Scheme == "https", Region: settings.Region})
	if err != nil {
		return nil, err
	}

	prefix, _ := path.Split(path.Join(settings.Subdir, "archive"))
	bucket := &Bucket{client: client, name: settings.Name, prefix: prefix}
	// This lists a prefix that holds nothing, to see whether the bucket exists. A policy that allows only our prefix
	// would refuse a question about the bucket itself.
	err = bucket.eachObject(ctx, prefix+"absent/", func(minio.ObjectInfo) {})
	if errors.Is(err, http.ErrSchemeMismatch) {
		return nil, fmt.Errorf("the server does not speak TLS; for plain HTTP, write the endpoint as http://%s: %w", endpoint.Host, err)
	}
	if minio.ToErrorResponse(err).Code == minio.NoSuchBucket {
		err = client.MakeBucket(ctx, settings.Name, minio.MakeBucketOptions{Region: settings.Region})
	}
	// Another replica may have been quicker.
	if err != nil && minio.ToErrorResponse(err).Code != minio.BucketAlreadyOwnedByYou {
		return nil, err
	}
	return bucket, nil
}

// parseEndpoint gives a bare host TLS.
func parseEndpoint(endpoint string) (*url.URL, error) {
	endpoint = cmp.Or(endpoint, "s3.amazonaws.com")
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("the endpoint %q is neither a host nor an http or https URL", endpoint)
	}
	return parsed, nil
}

// Stat implements [Store]. It also finds archives that were stored under another subdirectory.
func (b *Bucket) Stat(ctx context.Context, id string) (Archive, error) {
	// Some servers resolve dot segments, which would lead from one namespace's directory to another's.
	if len(id) > maxKeyLength || !keyEnd.MatchString(id) || !fs.ValidPath(strings.TrimPrefix(id, "/")) {
		return Archive{}, fs.ErrNotExist
	}
	info, err := b.client.StatObject(ctx, b.name, id, minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).StatusCode == http.StatusNotFound {
		err = fs.ErrNotExist
	}
	if err != nil {
		return Archive{}, err
	}
	archive := Archive{ID: id, Size: info.Size, Modified: info.LastModified}
	archive.Marks, err = b.Marks(ctx, archive)
	return archive, err
}

// IsOutage reports whether a bucket could not answer, as opposed to refusing the request.
func IsOutage(err error) bool {
	_, unreachable := errors.AsType[*url.Error](err)
	answer, _ := errors.AsType[minio.ErrorResponse](err)
	return unreachable || answer.StatusCode == http.StatusTooManyRequests || answer.StatusCode >= http.StatusInternalServerError
}

// Open implements [Store].
func (b *Bucket) Open(ctx context.Context, id string) (io.ReadSeekCloser, error) {
	return b.client.GetObject(ctx, b.name, id, minio.GetObjectOptions{})
}

// Delete implements [Store].
func (b *Bucket) Delete(ctx context.Context, archive Archive) error {
	if err := b.client.RemoveObject(ctx, b.name, archive.ID, minio.RemoveObjectOptions{}); err != nil {
		return err
	}
	return b.unmarkAll(ctx, archive)
}

// List implements [Store].
func (b *Bucket) List(ctx context.Context) ([]Archive, error) { return b.list(ctx, "") }

// ListOf implements [Store].
func (b *Bucket) ListOf(ctx context.Context, namespace string) ([]Archive, error) {
	return b.list(ctx, path.Join(tenantDir, namespace)+"/")
}

// list reads the marks after the archives. They are written before, so a new archive is never seen without them.
func (b *Bucket) list(ctx context.Context, dir string) (archives []Archive, err error) {
	err = b.eachObject(ctx, b.prefix+dir, func(object minio.ObjectInfo) {
		if archiveName.MatchString(strings.TrimPrefix(object.Key, b.prefix)) {
			archives = append(archives, Archive{ID: object.Key, Size: object.Size, Modified: object.LastModified})
		}
	})
	if err != nil || len(archives) == 0 {
		return nil, err
	}
	marks := marksByDir{}
	if err := b.eachObject(ctx, b.prefix+marksDir+"/"+dir, func(object minio.ObjectInfo) { marks.add(object.Key) }); err != nil {
		return nil, err
	}
	for i, archive := range archives {
		archives[i].Marks = marks[b.marksOf(archive)]
	}
	return archives, nil
}

func (b *Bucket) eachObject(ctx context.Context, prefix string, visit func(minio.ObjectInfo)) error {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			return object.Err
		}
		// Some servers list an empty directory as an object.
		if !strings.HasSuffix(object.Key, "/") {
			visit(object)
		}
	}
	return ctx.Err()
}

// marksOf returns the prefix of the archive's marks. They are in the archive's own subdirectory, which need not be
// ours, so that all who can read the archive see the same owners.
func (b *Bucket) marksOf(archive Archive) string {
	if archive.ID == "" {
		return b.prefix + path.Join(marksDir, wholeStore) + "/"
	}
	name := keyEnd.FindStringSubmatch(archive.ID)[2]
	return strings.TrimSuffix(archive.ID, name) + path.Join(marksDir, name) + "/"
}

// atMarksOf calls do with each prefix that holds the archive's marks. A policy may let an earlier subdirectory be
// read, but not listed or written, so the marks of an archive there have a copy in ours.
func (b *Bucket) atMarksOf(archive Archive, do func(prefix string) error) error {
	prefix := b.marksOf(archive)
	err := do(prefix)
	if strings.HasPrefix(prefix, b.prefix) || err != nil && minio.ToErrorResponse(err).Code != minio.AccessDenied {
		return err
	}
	return do(b.prefix + path.Join(marksDir, elsewhereDir, archive.ID) + "/")
}

// Marks implements [Store].
func (b *Bucket) Marks(ctx context.Context, archive Archive) (marks []Mark, err error) {
	err = b.atMarksOf(archive, func(prefix string) error {
		return b.eachObject(ctx, prefix, func(object minio.ObjectInfo) { marks = append(marks, Mark(path.Base(object.Key))) })
	})
	slices.Sort(marks)
	return slices.Compact(marks), err
}

// Mark implements [Store].
func (b *Bucket) Mark(ctx context.Context, archive Archive, mark Mark) error {
	return b.atMarksOf(archive, func(prefix string) error {
		_, err := b.client.PutObject(ctx, b.name, prefix+string(mark), strings.NewReader(""), 0, minio.PutObjectOptions{})
		return err
	})
}

// Unmark implements [Store].
func (b *Bucket) Unmark(ctx context.Context, archive Archive, mark Mark) error {
	return b.atMarksOf(archive, func(prefix string) error {
		return b.client.RemoveObject(ctx, b.name, prefix+string(mark), minio.RemoveObjectOptions{})
	})
}

func (b *Bucket) unmarkAll(ctx context.Context, archive Archive) error {
	for _, mark := range archive.Marks {
		if err := b.Unmark(ctx, archive, mark); err != nil {
			return err
		}
	}
	return nil
}

// Space implements [Store].
func (b *Bucket) Space() (Space, error) { return Space{}, nil }

// StagingSpace implements [Store].
func (b *Bucket) StagingSpace() (Space, error) { return spaceAt(os.TempDir()) }

// Stage implements [Store] with a temporary file, so that the bucket gets nothing unverified and the client
// needs no buffer for parts.
func (b *Bucket) Stage() (Upload, error) {
	file, err := os.CreateTemp("", "upload-")
	if err != nil {
		return nil, err
	}
	// Without a name it cannot outlive the process.
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &bucketUpload{WriteCloser: file, file: file, bucket: b}, nil
}

type bucketUpload struct {
	io.WriteCloser
	file   *os.File
	bucket *Bucket
}

func (u *bucketUpload) Commit(ctx context.Context, namespace string, marks ...Mark) (Archive, error) {
	size, err := u.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return Archive{}, err
	}
	archive := Archive{ID: u.bucket.prefix + newName(namespace), Size: size, Modified: time.Now(), Marks: marks}
	// The marks come first, and stay if the upload fails: the archive may have been stored all the same, and
	// without them it would never be counted or pruned.
	if err := markAll(ctx, u.bucket, archive); err != nil {
		return Archive{}, err
	}
	// The parts of an upload that is cancelled would stay, unseen by the quota and the pruner.
	options := minio.PutObjectOptions{DisableMultipart: size <= maxSinglePut}
	_, err = u.bucket.client.PutObject(ctx, u.bucket.name, archive.ID, io.NewSectionReader(u.file, 0, size), size, options)
	return archive, err
}
