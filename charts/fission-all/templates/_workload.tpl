{{/*
The Deployment of one role, with its Services and disruption budget. Takes root, values (the role's section)
and role (the name of a template). That template yields YAML:

  name, selector, args, env    required; env is a map
  container, account           default to the name and fission-<name>
  ports                        name: number
  services                     each with name, labels and port, and optionally type and annotations
  probes                       the name of the port with /healthz and /readyz
  volumes                      each with name, source and mount
  readsAtStart                 settings outside the pod spec whose change must replace the pods
  containerFields              replace those of the container; null takes one away
  strategy, noToken
*/}}
{{- define "fission.workload" }}
{{- $root := .root }}
{{- $values := .values }}
{{- $role := include .role $root | fromYaml }}
{{- with $role.Error }}{{ fail (printf "%s: %s" $.role .) }}{{ end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "fission.metadata" (dict "root" $root "name" $role.name) | nindent 2 }}
    {{- toYaml $role.selector | nindent 4 }}
spec:
  {{- if not (dig "autoscaling" "enabled" false $values) }}
  replicas: {{ $values.replicas }}
  {{- end }}
  revisionHistoryLimit: 3
  selector:
    matchLabels: {{- toYaml $role.selector | nindent 6 }}
  {{- $rolling := dict "type" "RollingUpdate" "rollingUpdate" (dict "maxSurge" 1 "maxUnavailable" 0) }}
  strategy: {{- $role.strategy | default $values.strategy | default $rolling | toYaml | nindent 4 }}
  template:
    metadata:
      labels: {{- include "fission.labels" $root | nindent 8 }}
        {{- toYaml $role.selector | nindent 8 }}
      annotations: {{- include "fission.podAnnotations" (dict "root" $root "values" $values "role" $role) | nindent 8 }}
    spec: {{- include "fission.podSpec" (dict "root" $root "values" $values "role" $role) | nindent 6 }}

{{- range $role.services }}
---
apiVersion: v1
kind: Service
metadata: {{- include "fission.metadata" (dict "root" $root "name" .name) | nindent 2 }}
    {{- toYaml .labels | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .type | default "ClusterIP" }}
  selector:
    svc: {{ $role.selector.svc }}
  # The CLI forwards to the target port, which it needs as a number.
  ports: {{- list .port | toYaml | nindent 4 }}
{{- end }}

{{- include "fission.disruptionBudget" (dict "root" $root "values" $values "role" $role) }}
{{- end }}

{{/* The fewest pods that a role runs. Takes the role's section. */}}
{{- define "fission.fewestReplicas" -}}
{{ dig "autoscaling" "enabled" false . | ternary (dig "autoscaling" "minReplicas" 1 .) .replicas }}
{{- end }}

{{/* Unless asked for, a role with one pod has no budget, which would keep its node from being drained. */}}
{{- define "fission.disruptionBudget" }}
{{- $given := dict }}
{{- range $field, $value := .values.podDisruptionBudget }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $given $field $value }}{{ end }}
{{- end }}
{{- if dig "enabled" (gt (include "fission.fewestReplicas" .values | int) 1) $given }}
{{- $limit := pick $given "minAvailable" "maxUnavailable" }}
{{- if gt (len $limit) 1 }}
{{- fail (printf "the podDisruptionBudget of %s takes minAvailable or maxUnavailable, not both" .role.name) }}
{{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "fission.metadata" (dict "root" .root "name" .role.name) | nindent 2 }}
spec:
  {{- /* With enabled=true alone, the limit is that of upstream's chart. */}}
  {{- $limit | default (dict (hasKey $given "enabled" | ternary "minAvailable" "maxUnavailable") 1) | toYaml | nindent 2 }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- toYaml .role.selector | nindent 6 }}
{{- end }}
{{- end }}

{{- define "fission.podAnnotations" }}
{{- $read := list .role.readsAtStart }}
{{- if and .role.env.FISSION_INTERNAL_AUTH_SECRET (not .role.env.FISSION_MASTER_KEY_SECRET) }}{{ $read = append $read .root.Values.internalAuth }}{{ end }}
{{- if .role.env.OTEL_EXPORTER_OTLP_HEADERS }}{{ $read = append $read .root.Values.openTelemetry.otlpHeaders }}{{ end }}
{{- if .role.env.DATABASE_URL }}{{ with get (.root.Values.database | default dict) "password" }}{{ $read = append $read . }}{{ end }}{{ end }}
{{- $annotations := dict "checksum/settings" (include "fission.checksum" $read) }}
{{- with dig "ports" "metrics" 0 .role }}
{{- $_ := merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/path" "/metrics" "prometheus.io/port" (toString .)) }}
{{- end }}
{{- mergeOverwrite $annotations (.values.podAnnotations | default dict) | toYaml }}
{{- end }}

{{- define "fission.podSpec" }}
{{- $spec := include "fission.podDefaults" . | fromYaml }}
{{- with $spec.Error }}{{ fail (printf "the pod of %s: %s" $.role.name .) }}{{ end }}
{{- range $field, $value := .role.containerFields }}
{{- $_ := set (first $spec.containers) $field $value }}
{{- if not $value }}{{ $_ := unset (first $spec.containers) $field }}{{ end }}
{{- end }}
{{- $own := pick .values "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" "terminationGracePeriodSeconds" }}
{{- range list (pick .root.Values "imagePullSecrets" "priorityClassName") .root.Values.extraCoreComponentPodConfig $own }}
{{- range $field, $value := . }}
{{- if $value }}{{ $_ := set $spec $field $value }}{{ end }}
{{- end }}
{{- end }}
{{- $affinity := deepCopy ($spec.affinity | default dict) }}
{{- if not (hasKey $affinity "podAntiAffinity") }}
{{- $_ := set $affinity "podAntiAffinity" (include "fission.apart" .role | fromYaml) }}
{{- end }}
{{- set $spec "affinity" $affinity | toYaml }}
{{- end }}

{{/* Set at one replica too, so that scaling replaces no pod. Pods of the revision that is leaving do not count. */}}
{{- define "fission.apart" }}
preferredDuringSchedulingIgnoredDuringExecution:
  - weight: 100
    podAffinityTerm:
      topologyKey: kubernetes.io/hostname
      labelSelector: {matchLabels: {{ toJson .selector }}}
      matchLabelKeys: [pod-template-hash]
{{- end }}

{{- define "fission.podDefaults" }}
{{- $security := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- /* With enabled=false the platform picks the ids, as OpenShift does. */}}
{{- if dig "securityContext" "enabled" true .values }}
{{- $ids := dict "runAsUser" 10001 "runAsGroup" 10001 "fsGroup" 10001 "fsGroupChangePolicy" "OnRootMismatch" }}
{{- $security = mergeOverwrite $security $ids (omit (.values.securityContext | default dict) "enabled") }}
{{- end }}
serviceAccountName: {{ .role.account | default (print "fission-" .role.name) }}
automountServiceAccountToken: {{ not .role.noToken }}
enableServiceLinks: false
securityContext: {{ toJson $security }}
{{- $preStop := .values.preStopSeconds | default 3 | int }}
# The delay before SIGTERM, and then a minute for the requests under way.
terminationGracePeriodSeconds: {{ add $preStop 67 }}
containers:
  - name: {{ .role.container | default .role.name }}
    image: {{ include "fission.image" (dict "root" .root "values" .root.Values) | quote }}
    imagePullPolicy: {{ .root.Values.pullPolicy }}
    command: [/fission-bundle]
    args: {{ toStrings .role.args | toJson }}
    {{- range .values.extraEnv }}
    {{- $_ := unset $.role.env .name }}
    {{- /* A key of the operator's own does not come from our Secret. */}}
    {{- if eq .name "FISSION_INTERNAL_AUTH_SECRET" }}{{ $_ := unset $.role.env "FISSION_MASTER_KEY_SECRET" }}{{ end }}
    {{- end }}
    env: {{- include "fission.envList" .role.env | indent 6 }}
      {{- with .values.extraEnv }}{{ toYaml . | nindent 6 }}{{ end }}
    resources: {{ .values.resources | default dict | toJson }}
    terminationMessagePolicy: FallbackToLogsOnError
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    {{- with .role.ports }}
    ports:
      {{- range $name, $number := . }}
      - {name: {{ $name }}, containerPort: {{ $number }}}
      {{- end }}
    {{- end }}
    {{- with .role.probes }}
    readinessProbe:
      httpGet: {path: /readyz, port: {{ . }}}
      periodSeconds: 2
      timeoutSeconds: 5
    livenessProbe:
      httpGet: {path: /healthz, port: {{ . }}}
      initialDelaySeconds: 10
      timeoutSeconds: 5
      failureThreshold: 6
    {{- end }}
    {{- if .role.services }}
    # Serve on until kube-proxy has taken the pod out of its Services.
    lifecycle:
      preStop:
        sleep: {seconds: {{ $preStop }}}
    {{- end }}
{{- with .role.volumes }}
    volumeMounts:
      {{- range . }}
      - {{ dict "name" .name "mountPath" .mount | toJson }}
      {{- end }}
volumes:
  {{- range . }}
  - {{ merge (dict "name" .name) .source | toJson }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The part of a role that mounts the operator's pod spec. Takes kind (runtime or builder) and values. */}}
{{- define "fission.podSpecPatch.mount" }}
{{- if .values.enabled }}
readsAtStart: {{ toJson .values.podSpec }}
volumes:
  - name: podspec-patch
    mount: /etc/fission
    source: {configMap: {name: {{ .kind }}-podspec-patch}}
{{- end }}
{{- end }}
