package storagesvc

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	typeLocal = "local"
	typeS3    = "s3"

	defaultPruneInterval = time.Hour
	defaultRetention     = 7 * 24 * time.Hour
)

// Config holds the storage service's settings.
type Config struct {
	// Addr is where the API listens. It comes from the flag --storageServicePort.
	Addr string
	// Type is "local" or "s3". It comes from the flag --storageType.
	Type string

	// Root is where the local volume is mounted. Archives are in its Subdir, and their ids begin with both.
	Root   string `env:"STORAGE_ROOT" envDefault:"/fission"`
	Subdir string `env:"SUBDIR" envDefault:"fission-functions"`

	S3Endpoint string `env:"STORAGE_S3_ENDPOINT"`
	S3Bucket   string `env:"STORAGE_S3_BUCKET_NAME"`
	S3Subdir   string `env:"STORAGE_S3_SUB_DIR"`
	S3Region   string `env:"STORAGE_S3_REGION"`
	// Without S3AccessKeyID the pod's AWS identity is used.
	S3AccessKeyID     string `env:"STORAGE_S3_ACCESS_KEY_ID"`
	S3SecretAccessKey string `env:"STORAGE_S3_SECRET_ACCESS_KEY"`

	// MaxUpload is the size of the largest archive, as a Kubernetes quantity.
	MaxUpload string `env:"STORAGE_MAX_UPLOAD_SIZE" envDefault:"1Gi"`

	// DatabaseURL is where the tenants' stored bytes are billed. Without it they are not.
	DatabaseURL string `env:"DATABASE_URL"`

	PruneEnabled bool `env:"PRUNE_ENABLED" envDefault:"true"`
	// PruneInterval is a number of minutes or a Go duration. An archive that is unused for so long is set aside.
	PruneInterval string `env:"PRUNE_INTERVAL" envDefault:"60"`
	// PruneRetention is how long an archive stays set aside before it is deleted. Zero means 7 days.
	PruneRetention time.Duration `env:"PRUNE_RETENTION"`
	// PruneExclusive says that no other install uses the store, so that this one may prune every archive in it.
	PruneExclusive bool `env:"PRUNE_EXCLUSIVE"`
}

// parsed is the part of a Config that is given as text.
type parsed struct {
	maxUpload     int64
	pruneInterval time.Duration
}

func (c Config) parse() (values parsed, err error) {
	errs := []error{c.validateStore()}
	if c.Addr == "" {
		errs = append(errs, errors.New("the address to listen on (--storageServicePort) is empty"))
	}

	size, err := resource.ParseQuantity(c.MaxUpload)
	values.maxUpload = size.Value()
	if err != nil || values.maxUpload <= 0 || values.maxUpload > 1<<40 {
		errs = append(errs, fmt.Errorf("STORAGE_MAX_UPLOAD_SIZE is %q, which is no quantity between 1 and 1Ti", c.MaxUpload))
	}

	interval := c.PruneInterval
	if _, err := strconv.Atoi(interval); err == nil {
		interval += "m"
	}
	values.pruneInterval, err = time.ParseDuration(interval)
	if err != nil || values.pruneInterval <= 0 {
		values.pruneInterval = defaultPruneInterval
		if c.PruneEnabled {
			errs = append(errs, fmt.Errorf("PRUNE_INTERVAL is %q, which is no positive number of minutes or duration", c.PruneInterval))
		}
	}
	if c.PruneRetention < 0 {
		errs = append(errs, fmt.Errorf("PRUNE_RETENTION is %s, and must not be negative", c.PruneRetention))
	}
	return values, errors.Join(errs...)
}

func (c Config) validateStore() error {
	switch {
	case c.Type != typeLocal && c.Type != typeS3:
		return fmt.Errorf("--storageType is %q, which is neither %q nor %q", c.Type, typeLocal, typeS3)
	case c.Type == typeLocal && !filepath.IsAbs(c.Root):
		return fmt.Errorf("STORAGE_ROOT is %q, which is no absolute path", c.Root)
	case c.Type == typeLocal && !filepath.IsLocal(c.Subdir):
		return fmt.Errorf("SUBDIR is %q, which is no directory inside STORAGE_ROOT", c.Subdir)
	case c.Type == typeS3 && c.S3Bucket == "":
		return errors.New("STORAGE_S3_BUCKET_NAME is empty")
	case c.Type == typeS3 && (c.S3AccessKeyID == "") != (c.S3SecretAccessKey == ""):
		return errors.New("STORAGE_S3_ACCESS_KEY_ID and STORAGE_S3_SECRET_ACCESS_KEY must be set together")
	}
	return nil
}
