package webhook

// Config holds the webhook's own settings.
type Config struct {
	// Addr is where the API server calls. It comes from the flag --webhookPort.
	Addr string
	// CertDir holds tls.crt and tls.key, which are read again when they change.
	CertDir string `env:"WEBHOOK_CERT_DIR" envDefault:"/tmp/k8s-webhook-server/serving-certs"`
}
