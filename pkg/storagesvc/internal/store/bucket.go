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
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	uuidPattern = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	longestKey  = 1024
	largestPut  = 5 << 30
)

// A bucket may hold other things, which must be neither served nor pruned.
var (
	anyArchiveKey = regexp.MustCompile(`(^|/)` + uuidPattern + `$`)
	archiveName   = regexp.MustCompile(`^(` + tenantDir + `/[^/]+/)?` + uuidPattern + `$`)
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
	// A list of nothing, since a policy that allows only the prefix refuses any question about the bucket itself.
	_, err = bucket.list(ctx, prefix+"absent/")
	if minio.ToErrorResponse(err).Code == minio.NoSuchBucket {
		err = client.MakeBucket(ctx, settings.Name, minio.MakeBucketOptions{Region: settings.Region})
	}
	// Another replica may have been quicker.
	if err != nil && minio.ToErrorResponse(err).Code != minio.BucketAlreadyOwnedByYou {
		return nil, err
	}
	return bucket, nil
}

// parseEndpoint takes a bare host for plain HTTP, as upstream does, unless it is Amazon's.
func parseEndpoint(endpoint string) (*url.URL, error) {
	endpoint = cmp.Or(endpoint, "s3.amazonaws.com")
	switch {
	case strings.Contains(endpoint, "://"):
	case strings.HasSuffix(endpoint, ".amazonaws.com"), strings.HasSuffix(endpoint, ".amazonaws.com.cn"):
		endpoint = "https://" + endpoint
	default:
		endpoint = "http://" + endpoint
	}
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("the endpoint %q is neither a host nor an http or https URL", endpoint)
	}
	return parsed, nil
}

// Stat implements [Store]. It also finds archives that were stored under another subdirectory.
func (b *Bucket) Stat(ctx context.Context, id string) (Archive, error) {
	// Some servers resolve dot segments.
	if len(id) > longestKey || !anyArchiveKey.MatchString(id) || !fs.ValidPath(strings.TrimPrefix(id, "/")) {
		return Archive{}, fs.ErrNotExist
	}
	info, err := b.client.StatObject(ctx, b.name, id, minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).StatusCode == http.StatusNotFound {
		err = fs.ErrNotExist
	}
	return Archive{ID: id, Size: info.Size, Modified: info.LastModified}, err
}

// Open implements [Store].
func (b *Bucket) Open(ctx context.Context, id string) (io.ReadSeekCloser, error) {
	return b.client.GetObject(ctx, b.name, id, minio.GetObjectOptions{})
}

// Delete implements [Store].
func (b *Bucket) Delete(ctx context.Context, archive Archive) error {
	return b.client.RemoveObject(ctx, b.name, archive.ID, minio.RemoveObjectOptions{})
}

// List implements [Store].
func (b *Bucket) List(ctx context.Context) ([]Archive, error) { return b.list(ctx, b.prefix) }

// BytesOf implements [Store].
func (b *Bucket) BytesOf(ctx context.Context, namespace string) (int64, error) {
	archives, err := b.list(ctx, b.prefix+path.Join(tenantDir, namespace)+"/")
	return totalSize(archives), err
}

func (b *Bucket) list(ctx context.Context, prefix string) (archives []Archive, err error) {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, object.Err
		}
		if archiveName.MatchString(strings.TrimPrefix(object.Key, b.prefix)) {
			archives = append(archives, Archive{ID: object.Key, Size: object.Size, Modified: object.LastModified})
		}
	}
	return archives, ctx.Err()
}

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

func (u *bucketUpload) Commit(ctx context.Context, namespace string) (Archive, error) {
	size, err := u.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return Archive{}, err
	}
	key := u.bucket.prefix + newName(namespace)
	// The parts of an upload that is cancelled would stay, unseen by the quota and the pruner.
	options := minio.PutObjectOptions{DisableMultipart: size <= largestPut}
	_, err = u.bucket.client.PutObject(ctx, u.bucket.name, key, io.NewSectionReader(u.file, 0, size), size, options)
	return Archive{ID: key, Size: size, Modified: time.Now()}, err
}
