package recorder

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fission-mt/fission-mt/pkg/recorder/internal/billing"
)

// Config holds the recorder's own settings.
type Config struct {
	DatabaseURL string `env:"DATABASE_URL"`
	// LogSpace is a quantity: how much of the database's disk the lines, invocations and metrics of all tenants may take.
	LogSpace string `env:"RECORDS_LOG_SPACE" envDefault:"4Gi"`
	// History is how long usage and the audit trail are kept.
	History time.Duration `env:"RECORDS_HISTORY" envDefault:"9600h"`

	// WebhookURL, if set, gets the ledger's changes at each WebhookInterval, signed with WebhookSecret.
	WebhookURL      string        `env:"USAGE_WEBHOOK_URL"`
	WebhookSecret   string        `env:"USAGE_WEBHOOK_SECRET"`
	WebhookInterval time.Duration `env:"USAGE_WEBHOOK_INTERVAL" envDefault:"5m"`
}

// minHistory keeps a slip, such as 30m for 30 months, from deleting a month that has not been billed.
const minHistory = 62 * 24 * time.Hour

// read returns the space for logs in bytes, and the webhook, which is nil if there is none.
func (c Config) read() (logSpace int64, webhook *billing.Webhook, err error) {
	var errs []error
	if strings.TrimSpace(c.DatabaseURL) == "" {
		errs = append(errs, errors.New("DATABASE_URL is empty"))
	}
	space, err := resource.ParseQuantity(c.LogSpace)
	if err != nil || space.Sign() <= 0 {
		errs = append(errs, fmt.Errorf("RECORDS_LOG_SPACE is %q, which is no positive quantity such as 4Gi", c.LogSpace))
	}
	if c.History < minHistory {
		errs = append(errs, fmt.Errorf("RECORDS_HISTORY is %s, and must be at least %gh, so that last month can be billed", c.History, minHistory.Hours()))
	}
	if c.WebhookURL != "" {
		webhook, err = billing.NewWebhook(c.WebhookURL, c.WebhookSecret, c.WebhookInterval)
		errs = append(errs, err)
	}
	return space.Value(), webhook, errors.Join(errs...)
}
