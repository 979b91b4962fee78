# Values that mean the same as in upstream's chart keep its names.

# The control plane's image: <repository>/<image>:<imageTag>. An empty tag is the chart's appVersion.
repository: ghcr.io
image: fission-mt/fission-bundle
imageTag: ""
# For every image: the control plane, the fetcher, runtimes and builders.
pullPolicy: IfNotPresent
# For the control plane's pods.
imagePullSecrets: []
priorityClassName: ""

# Static tenants, which are served without the label fission.io/managed=true. They may be created later.
# With "" and [] there are none, and `default` is a tenant only while it has the label.
defaultNamespace: default
additionalFissionNamespaces: []

tenancy:
  # When a namespace stops being a tenant, dispatch-remove deletes the pods, grants and keys that Fission
  # made there; track-only leaves them. The tenant's own objects and archives stay either way.
  removalStrategy: dispatch-remove
  # `namespace` watches each tenant by itself. `cluster` watches each kind once, which thousands of tenants need,
  # and lets the roles read those kinds in every namespace: see doc/tenancy.md.
  watchScope: namespace
  # Adds the rights of the ClusterRole fission-developer to Kubernetes' roles edit and admin.
  aggregateDeveloperRole: false
  # What a tenant may have and do. The Namespace annotation fission.io/profile picks one; without it, `default`
  # holds. A profile inherits nothing from `default`: what it leaves out is as shown here. 0 sets no limit.
  profiles:
    default:
      # The hard limits of a ResourceQuota, such as {pods: 20, limits.memory: 4Gi}.
      quota: {}
      # A LimitRange. A quota on processors or memory needs these defaults.
      containers: {defaultRequests: {}, defaultLimits: {}, max: {}}
      # isolated or open.
      network: isolated
      # The Pod Security level of function and builder pods: privileged, baseline or restricted.
      podSecurity: baseline
      # Given to every pod, such as gvisor.
      runtimeClassName: ""
      # At each router replica. The burst defaults to one second's requests.
      requestsPerSecond: 0
      requestBurst: 0
      # How many may be under way at once.
      coldStarts: 0
      builds: 0
      # The sum of the archives' sizes, such as 5Gi.
      storage: 0
      # After so long without a call, a deploy or a build, such as 15m, the tenant has no pod until its next request.
      idleTime: 0s

# A priority level of the API server for the control plane, so that its restart beside many tenants delays no other client.
apiPriority:
  enabled: true
  # Kubernetes' own levels have 245 together.
  shares: 40

# NetworkPolicies need a CNI that enforces them; see doc/security.md.
networkPolicy:
  # Makes one for each role of the control plane. Those of tenants are up to their profiles.
  enabled: true
  # Each of these three is a list of peers, as under `from` in a NetworkPolicy.
  # Who may scrape metrics. Empty means the pods of every namespace that is no tenant.
  metricsFrom: []
  # Who may call the webhook, which must include the API server. Empty means anyone.
  webhookFrom: []
  # Your own pods that call the storage service or the router's internal listener, with the master key.
  internalFrom: []
  # The cluster's pod addresses, such as [10.244.0.0/16]. Without them, on a CNI whose ipBlock matches pods, an
  # isolated tenant reaches those pods of other tenants that no policy selects.
  podRanges: []
  # Link-local name servers that isolated tenants may reach on port 53, such as a node-local DNS cache.
  dnsRanges: []

internalAuth:
  # The master key, which signs internal calls. If empty, it is made once and then kept.
  secret: ""
  # The previous master key, which is accepted too while you rotate.
  oldSecret: ""

# The type of the Service `router`, and its port on the nodes if that is NodePort.
routerServiceType: LoadBalancer
routerPort: 31314

kubernetesClientQPS: 200
kubernetesClientBurst: 500
debugEnv: false
pprof:
  # Serves profiles on 127.0.0.1:6060 in each pod, for kubectl port-forward.
  enabled: false
# Leaves the Deployments and Services of environments and functions without owner references.
disableOwnerReference: false

# The sidecar in function and builder pods.
fetcher:
  # Empty means the control plane's repository, and its tag.
  repository: ""
  image: fission-mt/fetcher
  imageTag: ""
  # Registries, separated by commas, from which OCI packages may be pulled over plain HTTP.
  allowInsecureRegistries: ""
  # The most that a pod may hold in each volume that the fetcher writes to: archives, unpacked code and builds.
  volumeSize: 4Gi
  resource:
    cpu: {requests: 10m, limits: ""}
    mem: {requests: 16Mi, limits: ""}

# Merged into every function pod.
runtimePodSpec:
  enabled: false
  podSpec:
    securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
# Merged into every builder pod.
builderPodSpec:
  enabled: false
  podSpec:
    securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}

# Each role's section, from here on, also takes these:
#   nodeSelector, tolerations, affinity, topologySpreadConstraints, priorityClassName,
#   terminationGracePeriodSeconds, securityContext    as in a pod
#   strategy                                          as in a Deployment
#   podAnnotations, serviceAccountAnnotations
#   extraEnv                                          variables that add to or replace the chart's
#   podDisruptionBudget: {enabled, minAvailable, maxUnavailable}
#                                                     by default maxUnavailable 1, from two replicas on
#   preStopSeconds                                    how long a pod behind a Service serves on before SIGTERM; 3
# A role's replicas prefer different nodes, unless its affinity has a podAntiAffinity.
# These fields are added to the pod spec of every role that does not set them itself.
extraCoreComponentPodConfig: {}

executor:
  # One replica leads and the others stand by. The same holds for buildermgr, timer and kubewatcher.
  replicas: 1
  resources:
    requests: {cpu: 20m, memory: 64Mi}

router:
  # Every replica serves.
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 64Mi}
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 3
    targetCPUUtilizationPercentage: 80
  svcAnnotations: {}
  internalPort: 8889
  # Lets `fission fn test` work, by admitting unsigned calls of any function from the pod's own loopback.
  # Behind a sidecar proxy all traffic comes from there, so leave it off in a service mesh.
  portForwardInvoke: false
  displayAccessLog: false
  # Matches routes against the path as it was sent, so that %2F separates no segments.
  useEncodedPath: false
  # For streaming functions that set no idle timeout.
  streamIdleTimeout: 60s
  # How many requests may wait for a pod.
  queueLimit:
    function: 1000
    tenant: 2000
  # Connections to function pods.
  roundTrip:
    maxRetries: 10
    keepAliveTime: 30s
    disableKeepAlive: false
    maxIdleConnsPerHost: 256

# Makes the router ask for a token. The password is generated and kept in the Secret `router`.
authentication:
  enabled: false
  authUriPath: /auth/login
  authUsername: admin
  # Each of these two, if empty, is made once and then kept.
  authPassword: ""
  jwtSigningKey: ""
  # In seconds.
  jwtExpiryTime: 120
  jwtIssuer: fission

gatewayAPI:
  # Lets triggers ask for HTTPRoutes.
  enabled: false
  # The Gateway, as name or namespace/name, of triggers that name none.
  defaultParentRef: ""

buildermgr:
  replicas: 1
  resources:
    requests: {cpu: 10m, memory: 48Mi}
  # How many builds one tenant runs at once.
  packageConcurrency: 5
  buildTimeout: 30m
  # How long a build is repeated when its pod, or a server that it needs, fails.
  retryPeriod: 5m
  # A Package that `fission fn create` generated is deleted after this long without a Function. 0s keeps them all.
  unusedPackageGrace: 60m

# Publishes builds as OCI images, in <repositoryPrefix>/<namespace>/<package>.
packageRegistry:
  enabled: false
  repositoryPrefix: ""
  # Replaces repositoryPrefix in the reference that the Package records.
  publishedPrefix: ""
  # Secrets in the Package's namespace.
  pushSecret: ""
  pullSecret: ""
  # Hosts, separated by commas, that are reached over plain HTTP.
  insecureHosts: ""
  # Stores a build in the storage service when it cannot be pushed.
  fallbackToStorage: true

storagesvc:
  # More than one needs S3.
  replicas: 1
  resources:
    requests: {cpu: 10m, memory: 48Mi}
  maxUploadSize: 1Gi
  archivePruner:
    enabled: true
    # Minutes, or a duration such as 90s. An archive is deleted after a whole interval without a reference.
    interval: 60

persistence:
  # Without it, archives are lost with the storage service's pod.
  enabled: true
  # local or s3.
  storageType: local
  # A claim of your own, in place of fission-storage-pvc.
  existingClaim: ""
  # Empty means the cluster's default class, and "-" means no class.
  storageClass: ""
  accessMode: ReadWriteOnce
  size: 8Gi
  s3:
    bucketName: ""
    subDir: ""
    region: ""
    # Empty means AWS.
    endPoint: ""
    # Without these the pod's AWS identity is used; see serviceAccountAnnotations.
    accessKeyId: ""
    secretAccessKey: ""

timer:
  replicas: 1
  resources:
    requests: {cpu: 5m, memory: 32Mi}

kubewatcher:
  replicas: 1
  resources:
    requests: {cpu: 5m, memory: 32Mi}

# The tenants' own API; see doc/console.md. It is off until a stand or demo mode is configured.
console:
  # prod, dev and test. Each is {issuer, audience} for OIDC, or {issuer, validationURL} for an endpoint that answers
  # 200 to a valid bearer token. Either takes a caBundle, in PEM.
  stands: {}
  # Takes any string of six characters or more for a token. For evaluation only.
  demo: false
  # Owns the namespaces that record no stand. Empty means the first that is configured of prod, dev, test and demo.
  unrecordedStand: ""
  # Who may see all tenants. Each is {stand, subject}, or {stand, claim, value} for a claim that is or lists the value.
  operators: []
  # The one demo token that is an operator's. It is no secret, and meant for the local cluster.
  demoOperator: ""
  # Every replica serves.
  replicas: 2
  resources:
    requests: {cpu: 20m, memory: 64Mi}
  # It speaks plain HTTP, so put it behind an Ingress or a Gateway with TLS.
  serviceType: ClusterIP
  svcAnnotations: {}
  maxTenants: 1000
  # Each at most 2Mi. An archive must fit both packed and unpacked.
  maxCodeSize: 1Mi
  maxArchiveSize: 100Ki
  # Of each tenant at each replica. Calls of functions count against the profile's rate instead.
  requestsPerSecond: 100
  # Of each tenant. A change takes effect with no restart.
  quota:
    functions: 20
    packages: 40
    httpTriggers: 20
    timeTriggers: 100
    pods: 30
    cpuRequests: 1
    cpuLimits: 12
    memoryRequests: 2Gi
    memoryLimits: 6Gi
  # The rest of the profile `console`, as under tenancy.profiles. The containers' defaults are for the fetchers.
  profile:
    containers:
      defaultRequests: {cpu: 10m, memory: 24Mi}
      defaultLimits: {cpu: 150m, memory: 64Mi}
    requestsPerSecond: 200
    coldStarts: 4
    builds: 1
    storage: 1Gi
    idleTime: 15m
  # An image with no tag gets the control plane's repository and tag, and an empty one turns its language off.
  # With another runtime than ours, set lintImage to ours, which holds the parser. A change reaches every tenant.
  languages:
    nodejs:
      image: fission-mt/node-env
      poolSize: 1
      requestsPerPod: 100
      resources: &runtime
        requests: {cpu: 10m, memory: 40Mi}
        limits: {cpu: 300m, memory: 160Mi}
    python: {image: fission-mt/python-env, poolSize: 1, requestsPerPod: 32, resources: *runtime}
    php: {image: fission-mt/php-env, poolSize: 1, requestsPerPod: 16, resources: *runtime}
    ruby: {image: fission-mt/ruby-env, poolSize: 1, requestsPerPod: 32, resources: *runtime}
    go:
      image: fission-mt/go-env
      poolSize: 1
      requestsPerPod: 100
      resources: *runtime
      builderImage: fission-mt/go-builder
      builderResources:
        requests: {cpu: 10m, memory: 64Mi}
        limits: {cpu: 1, memory: 640Mi}
  # The parsers' pods, with a container for each language.
  lint:
    replicas: 1
    resources:
      requests: {cpu: 50m, memory: 16Mi}
      limits: {cpu: 1, memory: 256Mi}

webhook:
  replicas: 1
  resources:
    requests: {cpu: 5m, memory: 32Mi}
  # The chart makes a certificate and keeps it, unless cert-manager does or all three PEM values are set.
  certManager:
    enabled: false
  caBundlePEM: ""
  crtPEM: ""
  keyPEM: ""

openTelemetry:
  # The collector's gRPC address, as host:port. Without one nothing is traced.
  otlpCollectorEndpoint: ""
  otlpInsecure: true
  # With headers, the executor, buildermgr and fetchers are not traced: tenants could read them in their pods.
  otlpHeaders: ""
  tracesSampler: parentbased_traceidratio
  tracesSamplingRate: "0.1"
  propagators: tracecontext,baggage

# For the Prometheus operator; see doc/monitoring.md. An empty namespace is the release's.
# Either monitor scrapes every role. With both on, only the ServiceMonitor is made.
serviceMonitor:
  enabled: false
  namespace: ""
  additionalServiceMonitorLabels: {}
podMonitor:
  enabled: false
  namespace: ""
  additionalPodMonitorLabels: {}
prometheusRule:
  enabled: false
  namespace: ""
  additionalLabels: {}
  # The names of alerts to leave out.
  disabled: []
  # Where you publish doc/troubleshooting.md. Each alert's runbook_url is a section of it.
  runbookURL: doc/troubleshooting.md

grafana:
  # Where Grafana's sidecar looks for ConfigMaps. It must exist.
  namespace: monitoring
  dashboards:
    enable: false

# Upstream's own roles, unchanged. They serve the static namespaces only.

canaryDeployment:
  enabled: false
  replicas: 1
  resources:
    requests: {cpu: 5m, memory: 32Mi}
prometheus:
  # The URL of a Prometheus that scrapes the router. Canaries need it.
  serviceEndpoint: ""

kafka:
  enabled: false
  replicas: 1
  resources:
    requests: {cpu: 10m, memory: 48Mi}
  brokers: broker.kafka:9092
  version: ""
  authentication:
    tls:
      enabled: false
      insecureSkipVerify: false
      # PEM text (use --set-file), or the path of a file inside the chart.
      caCert: ""
      userCert: ""
      userKey: ""

# The stock connectors do not sign their calls, so the router refuses them; see doc/install.md.
mqt_keda:
  enabled: false
  replicas: 1
  resources:
    requests: {cpu: 5m, memory: 32Mi}
  connector_images:
    aws_sqs: {image: ghcr.io/fission/keda-aws-sqs-http-connector, tag: v0.20}
    awskinesis: {image: ghcr.io/fission/keda-aws-kinesis-http-connector, tag: v0.19}
    gcp_pubsub: {image: ghcr.io/fission/keda-gcp-pubsub-http-connector, tag: v0.14}
    kafka: {image: ghcr.io/fission/keda-kafka-http-connector, tag: v0.20}
    nats_jetstream: {image: ghcr.io/fission/keda-nats-jetstream-http-connector, tag: v0.12}
    nats_steaming: {image: ghcr.io/fission/keda-nats-streaming-http-connector, tag: v0.20}
    rabbitmq: {image: ghcr.io/fission/keda-rabbitmq-http-connector, tag: v0.17}
    redis: {image: ghcr.io/fission/keda-redis-http-connector, tag: v0.10}

mcp:
  enabled: false
  replicas: 1
  resources:
    requests: {cpu: 5m, memory: 32Mi}
  port: 8890
  # Serves every caller when authentication is off.
  allowInsecure: false
