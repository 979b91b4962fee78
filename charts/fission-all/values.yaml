## `make values-reference` turns the comments that begin with two dashes into README.md.
## Read that for what every role's section takes.

# -- Where you pushed the images, which may have a path. None are published, so the default leads nowhere.
# The control plane's is `<repository>/<image>:<imageTag>`.
repository: registry.invalid
# -- The image of all roles.
image: fission-mt/fission-bundle
# -- Empty means the chart's appVersion.
imageTag: ""
# -- For every image: the control plane, the agent, runtimes and builders.
pullPolicy: IfNotPresent
# -- For the control plane's pods.
imagePullSecrets: []
# -- For the control plane's pods.
priorityClassName: ""

# -- A static tenant, which is served without the label `fission.io/managed=true`, and may be created later. Empty means none.
defaultNamespace: default
# -- More static tenants.
additionalFissionNamespaces: []

tenancy:
  # -- When a namespace stops being a tenant, dispatch-remove deletes the pods, grants and keys that Fission
  # made there; track-only leaves them. The tenant's own objects and archives stay either way.
  removalStrategy: dispatch-remove
  # -- `namespace` watches each tenant by itself. `cluster` watches each kind once, which thousands of tenants need,
  # and lets the roles read those kinds in every namespace: see doc/tenancy.md.
  watchScope: namespace
  # -- Adds the rights of the ClusterRole fission-developer to Kubernetes' roles edit and admin.
  aggregateDeveloperRole: false
  ## What a tenant may have and do. The Namespace annotation fission.io/profile picks one; without it, `default`
  ## holds. A profile inherits nothing from `default`: what it leaves out is as shown here. 0 sets no limit.
  profiles:
    default:
      # -- The hard limits of a ResourceQuota, such as {functions: 50, pods: 20, limits.memory: 4Gi}.
      quota: {}
      # -- A LimitRange. A quota on processors or memory needs these defaults.
      containers: {defaultRequests: {}, defaultLimits: {}, max: {}}
      # -- isolated or open.
      network: isolated
      # -- The Pod Security level of function and builder pods: privileged, baseline or restricted.
      podSecurity: baseline
      # -- Given to every pod, such as gvisor.
      runtimeClassName: ""
      # -- At each router replica. The burst defaults to one second's requests.
      requestsPerSecond: 0
      # -- Requests above that rate.
      requestBurst: 0
      # -- How many may be under way at once.
      coldStarts: 0
      # -- How many builds may be under way at once.
      builds: 0
      # -- The sum of the archives' sizes, such as 5Gi. With 0, a labelled tenant gets a quarter of the volume, or 100Gi in S3.
      storage: 0
      # -- After so long without a call, a deploy or a build, such as 15m, the tenant has no pod until its next request.
      idleTime: 0s
      # -- How many HTTPTriggers of a labelled tenant are served. This and the next five cannot be turned off.
      routes: 1000
      # -- The same for TimeTriggers.
      timers: 1000
      # -- The same for KubernetesWatchTriggers.
      watches: 100
      # -- Calls, streams and WebSockets under way, at each router replica.
      openRequests: 3000
      # -- The most pods of one function.
      functionPods: 1000
      # -- How much of a labelled tenant's objects of one kind a role holds. Beyond it the tenant fails.
      cacheMiB: 32
      # -- With a database, how long logs, invocations and metrics are kept. From 10s to 2160h.
      logRetention: 168h
      # -- How many lines of the tenant's logs are kept each second. This and the next cannot be turned off.
      logLinesPerSecond: 1000
      # -- How much of the tenant's logs is kept each day.
      logMiBPerDay: 100

apiPriority:
  # -- A priority level of the API server for the control plane, so that its restart beside many tenants delays no other client.
  enabled: true
  # -- Kubernetes' own levels have 245 together.
  shares: 40

## NetworkPolicies need a CNI that enforces them; see doc/security.md.
networkPolicy:
  # -- Makes one for each role of the control plane. Those of tenants are up to their profiles.
  enabled: true
  # -- Who may scrape metrics, as under `from` in a NetworkPolicy. Empty means the pods of every namespace that is no tenant.
  metricsFrom: []
  # -- Who may call the webhook and the Service console-kubernetes, which must include the API server. Empty means anyone.
  webhookFrom: []
  # -- Your own pods that call the storage service or the router's internal listener, with the master key.
  internalFrom: []
  # -- The cluster's pod addresses, such as [10.244.0.0/16]. Without them, on a CNI whose ipBlock matches pods, an
  # isolated tenant reaches those pods of other tenants that no policy selects.
  podRanges: []
  # -- Link-local name servers that isolated tenants may reach on port 53, such as a node-local DNS cache.
  dnsRanges: []
  # -- Addresses that isolated tenants' builders may reach and their functions may not, such as a package registry's.
  builderRanges: []
  # -- Namespaces whose pods isolated tenants' builders may reach and their functions may not, such as a package registry's.
  builderNamespaces: []

internalAuth:
  # -- The master key, which signs internal calls. If empty, it is made once and then kept.
  secret: ""
  # -- The previous master key, which is accepted too while you rotate.
  oldSecret: ""

# -- The type of the Service `router`.
routerServiceType: LoadBalancer
# -- Its port on the nodes, if that type is NodePort.
routerPort: 31314

# -- Each role's rate of API requests.
kubernetesClientQPS: 200
# -- The burst above that rate.
kubernetesClientBurst: 500
# -- Debug logs, and the causes of errors for callers who ask.
debugEnv: false
pprof:
  # -- Serves profiles on 127.0.0.1:6060 in each pod, for kubectl port-forward.
  enabled: false
# -- Leaves the Deployments and Services of environments and functions without owner references.
disableOwnerReference: false

## The sidecar in function and builder pods.
fetcher:
  # -- Empty means the control plane's.
  repository: ""
  # -- The agent, which is the sidecar in function and builder pods. Upstream's fetcher cannot take its place.
  image: fission-mt/fetcher
  # -- Empty means the control plane's.
  imageTag: ""
  # -- Registries, separated by commas, from which OCI packages may be pulled over plain HTTP.
  allowInsecureRegistries: ""
  # -- The most that a pod may hold in each volume that the agent writes to: archives, unpacked code and builds.
  volumeSize: 4Gi
  # -- Empty sets none.
  resource:
    cpu: {requests: 10m, limits: ""}
    mem: {requests: 16Mi, limits: ""}

runtimePodSpec:
  # -- Merges podSpec into every function pod.
  enabled: false
  # -- Part of a pod spec.
  podSpec:
    securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
builderPodSpec:
  # -- Merges podSpec into every builder pod.
  enabled: false
  # -- Part of a pod spec.
  podSpec:
    securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}

# -- These fields are added to the pod spec of every role that does not set them itself.
extraCoreComponentPodConfig: {}
# -- More objects for the release, each as a map or as text. They are templates.
extraObjects: []

executor:
  # -- One replica leads and the others stand by. The same holds for buildermgr, timer, kubewatcher and recorder.
  replicas: 1
  # -- Of each replica.
  resources:
    requests: {cpu: 20m, memory: 64Mi}

router:
  # -- Every replica serves.
  replicas: 1
  # -- Of each replica.
  resources:
    requests: {cpu: 50m, memory: 64Mi}
  # -- A HorizontalPodAutoscaler, in place of replicas.
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 3
    targetCPUUtilizationPercentage: 80
  # -- For the Service `router`.
  svcAnnotations: {}
  # -- For signed calls.
  internalPort: 8889
  # -- A domain such as `fn.example.com`, under which each tenant has a host of its own: `<label>.fn.example.com/a` is routed as `/<label>/a`.
  # It should be a registrable domain that serves nothing else. See doc/routing.md.
  tenantDomain: ""
  # -- Lets `fission fn test` work, by admitting unsigned calls of any function from the pod's own loopback.
  # Behind a sidecar proxy all traffic comes from there, so leave it off in a service mesh.
  portForwardInvoke: false
  # -- Logs each call.
  displayAccessLog: false
  # -- For streaming functions that set no idle timeout.
  streamIdleTimeout: 60s
  # -- How many requests may wait for a pod.
  queueLimit:
    function: 1000
    tenant: 2000
  ## Connections to function pods.
  roundTrip:
    # -- How many pods a request may try to connect to.
    maxRetries: 10
    # -- Between TCP keep-alive probes.
    keepAliveTime: 30s
    # -- Opens a connection to the pod for each request.
    disableKeepAlive: false
    # -- Kept to each pod.
    maxIdleConnsPerHost: 256

authentication:
  # -- Makes the router ask for a token. The password is generated and kept in the Secret `router`.
  enabled: false
  # -- Where clients log in.
  authUriPath: /auth/login
  # -- The one user.
  authUsername: admin
  # -- If empty, it is made once and then kept.
  authPassword: ""
  # -- If empty, it is made once and then kept.
  jwtSigningKey: ""
  # -- In seconds.
  jwtExpiryTime: 120
  # -- The tokens' issuer.
  jwtIssuer: fission

gatewayAPI:
  # -- Lets triggers ask for HTTPRoutes.
  enabled: false
  # -- The Gateway, as name or namespace/name, of triggers that name none.
  defaultParentRef: ""

buildermgr:
  # -- How many pods.
  replicas: 1
  # -- Of each replica.
  resources:
    requests: {cpu: 10m, memory: 48Mi}
  # -- How many builds one tenant runs at once.
  packageConcurrency: 5
  # -- For one build.
  buildTimeout: 30m
  # -- How long a build is repeated when its pod, or a server that it needs, fails.
  retryPeriod: 5m
  # -- Deletes a Package that `fission fn create` generated, some time after its last Function.
  deleteUnusedPackages: false
  # -- With deleteUnusedPackages, how long after.
  unusedPackageGrace: 60m
  ## Where all tenants' builders install dependencies from. Tenants can read these URLs, so credentials are refused.
  registries:
    # -- An npm registry's URL. Empty means the public one.
    npm: ""
    # -- The URL of a Python package index, which mostly ends in /simple. Empty means PyPI.
    pip: ""
    # -- A Go module proxy's URL. Empty means the public one.
    go: ""

packageRegistry:
  # -- Publishes builds as OCI images, in `<repositoryPrefix>/<namespace>/<package>`.
  enabled: false
  # -- A registry, with a path.
  repositoryPrefix: ""
  # -- Replaces repositoryPrefix in the reference that the Package records.
  publishedPrefix: ""
  # -- A Secret in the Package's namespace.
  pushSecret: ""
  # -- A Secret in the Package's namespace.
  pullSecret: ""
  # -- Hosts, separated by commas, that are reached over plain HTTP.
  insecureHosts: ""
  # -- Stores a build in the storage service when it cannot be pushed.
  fallbackToStorage: true

storagesvc:
  # -- More than one needs S3.
  replicas: 1
  # -- Of each replica.
  resources:
    requests: {cpu: 10m, memory: 48Mi}
  # -- Of one archive.
  maxUploadSize: 1Gi
  archivePruner:
    # -- Sets aside, and later deletes, the archives that no Package refers to.
    enabled: true
    # -- Minutes, or a duration such as 90s. An archive is set aside after a whole interval without a reference.
    interval: 60
    # -- How long an archive stays set aside, and can come back, before it is deleted.
    retention: 168h
    # -- Says that no other install uses your bucket's subDir or your existingClaim, so that this one prunes all archives there.
    exclusive: false

persistence:
  # -- Without it, archives are lost with the storage service's pod.
  enabled: true
  # -- local or s3.
  storageType: local
  # -- A claim of your own, in place of fission-storage-pvc.
  existingClaim: ""
  # -- Empty means the cluster's default class, and "-" means no class.
  storageClass: ""
  # -- Of the claim.
  accessMode: ReadWriteOnce
  # -- Of the claim.
  size: 8Gi
  s3:
    # -- It is created if it is missing.
    bucketName: ""
    # -- A prefix within the bucket.
    subDir: ""
    # -- The bucket's.
    region: ""
    # -- A URL, or a host that is reached with TLS. Empty means AWS.
    endPoint: ""
    # -- Without these the pod's AWS identity is used; see serviceAccountAnnotations.
    accessKeyId: ""
    # -- Goes with accessKeyId.
    secretAccessKey: ""

timer:
  # -- How many pods.
  replicas: 1
  # -- Of each replica.
  resources:
    requests: {cpu: 5m, memory: 32Mi}

kubewatcher:
  # -- How many pods.
  replicas: 1
  # -- Of each replica.
  resources:
    requests: {cpu: 5m, memory: 32Mi}

## PostgreSQL, for logs, invocations, usage and the audit trail; see doc/records.md.
database:
  # -- Keeps records although the console is off. With the console or an existingSecret they are always kept.
  enabled: false
  # -- A Secret whose key `url` names a server of your own. The chart then runs none, and only logSpace and history matter.
  existingSecret: ""
  # -- Of the chart's server: 16 or more letters, digits and `._~-`. If empty, it is made once and then kept.
  password: ""
  # -- Empty means the control plane's.
  repository: ""
  # -- The release's own, or one built from deploy/postgresql.
  image: fission-mt/postgresql
  # -- Empty means the control plane's.
  imageTag: ""
  # -- Of the claim, also of an existingClaim. At least 1Gi.
  size: 8Gi
  # -- Empty means the cluster's default class, and "-" means no class.
  storageClass: ""
  # -- A claim of your own, in place of fission-database.
  existingClaim: ""
  # -- Of the one pod.
  resources:
    requests: {cpu: 50m, memory: 256Mi}
  # -- The most that all tenants' logs, invocations and metrics may take. Empty means half of size, or 100Gi with an existingSecret.
  logSpace: ""
  # -- How long usage and the audit trail are kept. At least 1488h.
  history: 9600h

## Collects logs, meters memory and deletes old records. It runs only with a database.
recorder:
  # -- How many pods.
  replicas: 1
  # -- Of each replica.
  resources:
    requests: {cpu: 10m, memory: 64Mi}
  usageWebhook:
    # -- Where usage is posted. Empty means nowhere.
    url: ""
    # -- Signs each request, as Standard Webhooks does: `whsec_` and 24 or more random bytes in base64.
    secret: ""
    # -- A Secret whose key `secret` takes the place of that value.
    existingSecret: ""
    # -- How often usage is sent.
    interval: 5m

## The tenants' own API; see doc/console.md. Until a stand or demo mode is configured, it serves only Kubernetes identities.
console:
  # -- prod, dev and test. Each is {issuer, audience} for OIDC, or {issuer, validationURL} for an endpoint that answers
  # 200 to a valid bearer token. Either takes a caBundle, in PEM, and a subjectClaim in place of sub. With a clientID,
  # people sign in at an OIDC issuer's own page. That also takes scopes, loginParameters, and an existingSecret with the key clientSecret.
  stands: {}
  kubernetes:
    # -- Serves the people of labelled namespaces, by their Kubernetes identity, as the client fission-mt needs. The console then has rights in each of those.
    enabled: true
    # -- Who may reach the console through the API server's proxy. What they may do there is up to their rights in each tenant.
    groups: ["system:authenticated"]
  # -- Takes any string of six characters or more for a token. For evaluation only.
  demo: false
  # -- Owns the namespaces that record no stand. Empty means the first that is configured of prod, dev, test and demo.
  unrecordedStand: ""
  # -- Who may see all tenants. Each is {stand, subject}, or {stand, claim, value} for a claim that is or lists the value.
  operators: []
  # -- The one demo token that is an operator's. It is no secret, and meant for the local cluster.
  demoOperator: ""
  # -- The profiles, besides `console`, between which an operator may move the console's tenants. Empty means all that have
  # a quota, and whose network, podSecurity and runtimeClassName confine at least as the console's do.
  plans: []
  # -- Every replica serves.
  replicas: 2
  # -- Of each replica.
  resources:
    requests: {cpu: 20m, memory: 64Mi}
  # -- It speaks plain HTTP, so put it behind an Ingress or a Gateway with TLS.
  serviceType: ClusterIP
  # -- For the Service `console`.
  svcAnnotations: {}
  # -- How many namespaces the console makes at most.
  maxTenants: 1000
  # -- At most 2Mi.
  maxCodeSize: 1Mi
  # -- Of a zip as it is uploaded. At most 2Gi.
  maxArchiveSize: 50Mi
  # -- Of the files in a zip. At most 2Gi.
  maxUnpackedSize: 250Mi
  # -- The node's disk that each replica may use for uploads under way. One tenant gets up to 70% of it. At least 4 times maxArchiveSize.
  spoolSize: 2Gi
  # -- Where callers reach the router, as the URLs of public functions show it: `https://fn.example.com`, or with `*.` before
  # router.tenantDomain for a host of each tenant's own. Empty means `https://*.<router.tenantDomain>` if that is set, and otherwise the router's Service.
  publicURL: ""
  # -- Of each tenant at each replica. Calls of functions count against the profile's rate instead.
  requestsPerSecond: 100
  # -- Of each tenant. A change takes effect with no restart. `auto` is two packages and one HTTP trigger for each
  # function, and at least 40 and 20.
  quota:
    functions: 20
    packages: auto
    httpTriggers: auto
    timeTriggers: 100
    pods: 30
    cpuRequests: 1
    cpuLimits: 12
    memoryRequests: 2Gi
    memoryLimits: 6Gi
  # -- The rest of the profile `console`, as under tenancy.profiles. The containers' defaults are for the agents,
  # and a max bounds a function's `memory`.
  profile:
    containers:
      defaultRequests: {cpu: 10m, memory: 24Mi}
      defaultLimits: {cpu: 150m, memory: 64Mi}
    requestsPerSecond: 200
    coldStarts: 4
    builds: 1
    storage: 1Gi
    idleTime: 15m
    functionPods: 10
  # -- An image with no tag gets the control plane's repository and tag, and an empty one turns its language off.
  # With another runtime than ours, set lintImage to ours, which holds the parser. A change reaches every tenant.
  # @default -- see values.yaml
  languages:
    nodejs:
      image: fission-mt/node-env
      poolSize: 1
      requestsPerPod: 100
      resources: &runtime
        requests: {cpu: 10m, memory: 40Mi}
        limits: {cpu: 300m, memory: 160Mi}
      builderImage: fission-mt/node-builder
      builderResources: &builder
        requests: {cpu: 10m, memory: 64Mi}
        limits: {cpu: 1, memory: 640Mi}
    python:
      image: fission-mt/python-env
      poolSize: 1
      requestsPerPod: 32
      resources: *runtime
      builderImage: fission-mt/python-builder
      builderResources: *builder
    php: {image: fission-mt/php-env, poolSize: 1, requestsPerPod: 16, resources: *runtime}
    ruby: {image: fission-mt/ruby-env, poolSize: 1, requestsPerPod: 32, resources: *runtime}
    go:
      image: fission-mt/go-env
      poolSize: 1
      requestsPerPod: 100
      resources: *runtime
      builderImage: fission-mt/go-builder
      builderResources: *builder
  # -- The parsers' pods, with a container for each language.
  lint:
    replicas: 1
    resources:
      requests: {cpu: 50m, memory: 16Mi}
      limits: {cpu: 1, memory: 256Mi}

webhook:
  # -- How many pods.
  replicas: 1
  # -- Of each replica.
  resources:
    requests: {cpu: 5m, memory: 32Mi}
  certManager:
    # -- The chart makes a certificate and keeps it, unless cert-manager does or all three PEM values are set.
    enabled: false
  # -- The authority of a certificate of your own.
  caBundlePEM: ""
  # -- That certificate.
  crtPEM: ""
  # -- Its key.
  keyPEM: ""

openTelemetry:
  # -- The collector's gRPC address, as host:port. Without one nothing is traced.
  otlpCollectorEndpoint: ""
  # -- Without TLS.
  otlpInsecure: true
  # -- Sent to the collector with each export. They are kept in a Secret.
  otlpHeaders: ""
  # -- As `OTEL_TRACES_SAMPLER`.
  tracesSampler: parentbased_traceidratio
  # -- The sampler's argument.
  tracesSamplingRate: "0.1"
  # -- As `OTEL_PROPAGATORS`.
  propagators: tracecontext,baggage

# -- For the Prometheus operator; scrapes every role. An empty namespace is the release's.
serviceMonitor:
  enabled: false
  namespace: ""
  additionalServiceMonitorLabels: {}
# -- The same, unless the ServiceMonitor is on.
podMonitor:
  enabled: false
  namespace: ""
  additionalPodMonitorLabels: {}
prometheusRule:
  # -- Alerts; see doc/monitoring.md.
  enabled: false
  # -- Empty means the release's.
  namespace: ""
  # -- For the PrometheusRule.
  additionalLabels: {}
  # -- The names of alerts to leave out.
  disabled: []
  # -- Where you publish doc/troubleshooting.md. Each alert's runbook_url is a section of it.
  runbookURL: doc/troubleshooting.md

grafana:
  # -- Where Grafana's sidecar looks for ConfigMaps. It must exist.
  namespace: monitoring
  dashboards:
    # -- A ConfigMap with the dashboard.
    enable: false

## Upstream's own roles, unchanged. They serve the static namespaces only.

canaryDeployment:
  # -- Upstream's canary role, for static tenants.
  enabled: false
  # -- How many pods.
  replicas: 1
  # -- Of each replica.
  resources:
    requests: {cpu: 5m, memory: 32Mi}
prometheus:
  # -- The URL of a Prometheus that scrapes the router. Canaries need it.
  serviceEndpoint: ""

kafka:
  # -- Upstream's Kafka triggers, for static tenants.
  enabled: false
  # -- How many pods.
  replicas: 1
  # -- Of each replica.
  resources:
    requests: {cpu: 10m, memory: 48Mi}
  # -- Separated by commas.
  brokers: broker.kafka:9092
  # -- The brokers' version.
  version: ""
  authentication:
    tls:
      # -- Connects with TLS.
      enabled: false
      # -- Trusts any broker.
      insecureSkipVerify: false
      # -- PEM text (use --set-file), or the path of a file inside the chart.
      caCert: ""
      # -- As caCert.
      userCert: ""
      # -- As caCert.
      userKey: ""

mqt_keda:
  # -- The stock connectors do not sign their calls, so the router refuses them; see doc/install.md.
  enabled: false
  # -- How many pods.
  replicas: 1
  # -- Of each replica.
  resources:
    requests: {cpu: 5m, memory: 32Mi}
  # -- By the type of queue.
  # @default -- see values.yaml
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
  # -- Upstream's MCP server, for static tenants.
  enabled: false
  # -- How many pods.
  replicas: 1
  # -- Of each replica.
  resources:
    requests: {cpu: 5m, memory: 32Mi}
  # -- Of the Service `mcp`.
  port: 8890
  # -- Serves every caller when authentication is off.
  allowInsecure: false
