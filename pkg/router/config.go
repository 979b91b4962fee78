package router

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Config holds the router's own settings.
type Config struct {
	// PublicAddr serves the triggers. It comes from the flag --routerPort.
	PublicAddr string
	// InternalAddr serves signed calls from the control plane. It comes from the flag --routerInternalPort.
	InternalAddr string
	// ExecutorURL comes from the flag --executorUrl.
	ExecutorURL string

	// DatabaseURL is where calls are recorded. Without it they are not.
	DatabaseURL string `env:"DATABASE_URL"`

	// TenantDomain, such as fn.example.com, makes the host <label>.fn.example.com stand for the prefix /<label>.
	TenantDomain string `env:"ROUTER_TENANT_DOMAIN"`
	// PortForwardInvoke allows unsigned /fission-function/ calls on the public listener from 127.0.0.1 and
	// ::1, where `fission fn test` arrives. So does all traffic behind a sidecar proxy, which makes it unsafe there.
	PortForwardInvoke bool `env:"ROUTER_PORT_FORWARD_INVOKE"`
	// Debug lets a request with the header X-Fission-Debug see the whole cause of an error.
	Debug bool `env:"DEBUG_ENV"`
	// AccessLog logs each request for a function.
	AccessLog bool `env:"DISPLAY_ACCESS_LOG"`

	// DialAttempts is how many times one request may try to connect to a pod.
	DialAttempts int `env:"ROUTER_ROUND_TRIP_MAX_RETRIES" envDefault:"10"`
	// KeepAlive is the interval of TCP keep-alive probes to pods.
	KeepAlive time.Duration `env:"ROUTER_ROUND_TRIP_KEEP_ALIVE_TIME" envDefault:"30s"`
	// DisableKeepAlive makes a new connection for each request.
	DisableKeepAlive bool `env:"ROUTER_ROUND_TRIP_DISABLE_KEEP_ALIVE"`
	// IdleConnections is how many idle connections stay open to each pod.
	IdleConnections int `env:"ROUTER_ROUND_TRIP_MAX_IDLE_CONNS_PER_HOST" envDefault:"256"`
	// StreamIdleTimeout applies to streaming functions that set no idle timeout.
	StreamIdleTimeout time.Duration `env:"ROUTER_STREAM_IDLE_TIMEOUT" envDefault:"60s"`

	// FunctionQueue is how many requests may wait for a pod of one function.
	FunctionQueue int `env:"ROUTER_FUNCTION_QUEUE_LIMIT" envDefault:"1000"`
	// TenantQueue is how many requests may wait for pods of one tenant.
	TenantQueue int `env:"ROUTER_TENANT_QUEUE_LIMIT" envDefault:"2000"`

	// GatewayAPI lets triggers ask for HTTPRoutes.
	GatewayAPI bool `env:"GATEWAY_API_ENABLED"`
	// DefaultGateway, as "name" or "namespace/name", is the parent of HTTPRoutes whose trigger names none.
	DefaultGateway string `env:"GATEWAY_DEFAULT_PARENTREF"`

	// TraceEndpoint is the OTLP collector's gRPC address. Without one nothing is traced.
	TraceEndpoint string `env:"OTEL_EXPORTER_OTLP_ENDPOINT"`
	// TraceInsecure connects to the collector without TLS.
	TraceInsecure bool `env:"OTEL_EXPORTER_OTLP_INSECURE" envDefault:"true"`

	// AuthEnabled makes the public listener ask for a token. It is auth.enabled in /etc/config/config.yaml.
	AuthEnabled bool
	// AuthPath is where tokens are issued. It is auth.authUriPath in that file.
	AuthPath string
	// AuthTokenLifetime is auth.jwtExpiryTime in that file, where it is a number of seconds.
	AuthTokenLifetime time.Duration
	// AuthIssuer is auth.jwtIssuer in that file.
	AuthIssuer     string
	AuthUsername   string `env:"AUTH_USERNAME"`
	AuthPassword   string `env:"AUTH_PASSWORD"`
	AuthSigningKey string `env:"JWT_SIGNING_KEY"`

	// Timings are for tests, and have no variables.
	Timings Timings
}

// Timings replace the router's fixed waits. Zero stands for the usual value.
type Timings struct {
	// ReportInterval is the time between two activity reports to the executor.
	ReportInterval time.Duration
	// SaveInterval is the time between two writes of a tenant's record of route claims.
	SaveInterval time.Duration
}

func (c Config) validate() error {
	var errs []error
	require := func(holds bool, format string, args ...any) {
		if !holds {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	require(c.PublicAddr != "", "--routerPort is not set")
	require(c.InternalAddr != "", "--routerInternalPort is not set")
	require(c.PublicAddr == "" || c.PublicAddr != c.InternalAddr, "--routerPort and --routerInternalPort must differ")
	executor, err := url.Parse(c.ExecutorURL)
	require(err == nil && executor.Host != "" && (executor.Scheme == "http" || executor.Scheme == "https"),
		"--executorUrl must be an HTTP URL, not %q", c.ExecutorURL)
	require(c.TenantDomain == "" || len(validation.IsDNS1123Subdomain(c.TenantDomain)) == 0,
		"ROUTER_TENANT_DOMAIN must be a domain in lower case, like fn.example.com, not %q", c.TenantDomain)

	require(c.DialAttempts > 0, "ROUTER_ROUND_TRIP_MAX_RETRIES must be positive, not %d", c.DialAttempts)
	require(c.KeepAlive >= 0, "ROUTER_ROUND_TRIP_KEEP_ALIVE_TIME must not be negative")
	require(c.IdleConnections > 0, "ROUTER_ROUND_TRIP_MAX_IDLE_CONNS_PER_HOST must be positive, not %d", c.IdleConnections)
	require(c.StreamIdleTimeout > 0, "ROUTER_STREAM_IDLE_TIMEOUT must be positive, not %s", c.StreamIdleTimeout)
	require(c.FunctionQueue > 0, "ROUTER_FUNCTION_QUEUE_LIMIT must be positive, not %d", c.FunctionQueue)
	require(c.TenantQueue > 0, "ROUTER_TENANT_QUEUE_LIMIT must be positive, not %d", c.TenantQueue)

	if c.AuthEnabled {
		require(strings.HasPrefix(c.AuthPath, "/"), "auth.authUriPath must begin with a slash, not be %q", c.AuthPath)
		require(c.AuthTokenLifetime > 0, "auth.jwtExpiryTime must be positive")
		require(c.AuthUsername != "", "AUTH_USERNAME is empty, but authentication is on")
		require(c.AuthPassword != "", "AUTH_PASSWORD is empty, but authentication is on")
		require(c.AuthSigningKey != "", "JWT_SIGNING_KEY is empty, but authentication is on")
	}
	return errors.Join(errs...)
}
