{{/* Turns a map of variables into a container's list, without the empty ones. A map as a value is its valueFrom. */}}
{{- define "fission.envList" }}
{{- range $name, $value := . }}
{{- if kindIs "map" $value }}
- name: {{ $name }}
  valueFrom: {{ toJson $value }}
{{- else if and (not (kindIs "invalid" $value)) (ne (toString $value) "") }}
- name: {{ $name }}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
{{- end }}
{{- end }}
{{- end }}

{{- define "fission.env.process" }}
DEBUG_ENV: {{ .Values.debugEnv }}
PPROF_ENABLED: {{ .Values.pprof.enabled }}
{{- end }}

{{/* For the roles that talk to the API server. */}}
{{- define "fission.env.cluster" }}
{{- include "fission.env.process" . }}
{{- $static := include "fission.staticNamespaces" . | fromJsonArray }}
POD_NAME: {fieldRef: {fieldPath: metadata.name}}
POD_NAMESPACE: {fieldRef: {fieldPath: metadata.namespace}}
POD_IP: {fieldRef: {fieldPath: status.podIP}}
FISSION_DEFAULT_NAMESPACE: {{ first $static | toJson }}
FISSION_RESOURCE_NAMESPACES: {{ join "," $static | toJson }}
KUBE_CLIENT_QPS: {{ toJson .Values.kubernetesClientQPS }}
KUBE_CLIENT_BURST: {{ toJson .Values.kubernetesClientBurst }}
{{- end }}

{{- define "fission.env.masterKey" }}
FISSION_INTERNAL_AUTH_SECRET: {secretKeyRef: {name: fission-internal-auth, key: secret}}
FISSION_INTERNAL_AUTH_SECRET_OLD: {secretKeyRef: {name: fission-internal-auth, key: oldSecret, optional: true}}
{{- end }}

{{/* For our own roles, which follow the Secret and so need no restart when the key changes. */}}
{{- define "fission.env.liveMasterKey" }}
{{- include "fission.env.masterKey" . }}
FISSION_MASTER_KEY_SECRET: fission-internal-auth
{{- end }}

{{/* For the roles that follow tenants. */}}
{{- define "fission.env.component" }}
{{- include "fission.env.cluster" . }}
{{- include "fission.env.liveMasterKey" . }}
FISSION_REMOVAL_STRATEGY: {{ .Values.tenancy.removalStrategy }}
FISSION_WATCH_SCOPE: {{ .Values.tenancy.watchScope }}
{{- end }}

{{- define "fission.env.routerInternal" }}
ROUTER_INTERNAL_URL: http://router-internal.{{ .Release.Namespace }}:{{ .Values.router.internalPort }}
{{- end }}

{{- define "fission.env.tracing" }}
{{- with .Values.openTelemetry }}
{{- if .otlpCollectorEndpoint }}
OTEL_EXPORTER_OTLP_ENDPOINT: {{ toJson .otlpCollectorEndpoint }}
OTEL_EXPORTER_OTLP_INSECURE: {{ .otlpInsecure }}
OTEL_TRACES_SAMPLER: {{ toJson .tracesSampler }}
OTEL_TRACES_SAMPLER_ARG: {{ toJson .tracesSamplingRate }}
OTEL_PROPAGATORS: {{ toJson .propagators }}
{{- if .otlpHeaders }}
OTEL_EXPORTER_OTLP_HEADERS: {secretKeyRef: {name: fission-otlp, key: headers}}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* For the roles that make pods in tenants. */}}
{{- define "fission.env.pods" }}
{{- with .Values.fetcher }}
FETCHER_IMAGE: {{ include "fission.image" (dict "root" $ "values" .) | toJson }}
FETCHER_IMAGE_PULL_POLICY: {{ $.Values.pullPolicy }}
FETCHER_ALLOW_INSECURE_REGISTRIES: {{ toJson .allowInsecureRegistries }}
FETCHER_VOLUME_SIZE: {{ toJson .volumeSize }}
FETCHER_MINCPU: {{ toJson .resource.cpu.requests }}
FETCHER_MAXCPU: {{ toJson .resource.cpu.limits }}
FETCHER_MINMEM: {{ toJson .resource.mem.requests }}
FETCHER_MAXMEM: {{ toJson .resource.mem.limits }}
{{- end }}
DISABLE_OWNER_REFERENCES: {{ .Values.disableOwnerReference }}
{{- end }}
