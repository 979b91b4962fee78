{{- define "fission.console" }}
{{- $console := .Values.console }}
{{- $languages := dict }}
{{- range $name, $language := $console.languages }}
{{- $images := dict "image" (include "fission.console.image" (list $ $language.image)) "builderImage" (include "fission.console.image" (list $ $language.builderImage)) }}
{{- $_ := set $languages $name (mergeOverwrite (deepCopy (omit $language "lintImage")) $images) }}
{{- end }}
{{- $parsers := list }}
{{- range $name, $parser := include "fission.console.parsers" . | fromYaml }}
{{- if include "fission.console.signUp" $ }}
{{- $parsers = append $parsers (printf "%s=http://console-lint.%s:%v" $name $.Release.Namespace $parser.port) }}
{{- end }}
{{- end }}
{{- $stands := dict }}
{{- range $name, $stand := $console.stands }}{{ $_ := set $stands $name (omit $stand "existingSecret") }}{{ end }}
{{- $kubernetes := include "fission.console.kubernetes" . }}
name: console
selector: {svc: console}
args: [--consolePort, 8090, --storageSvcUrl, "http://storagesvc.{{ .Release.Namespace }}", --executorUrl, "http://executor.{{ .Release.Namespace }}"]
ports: {metrics: 8080, http: 8090{{ if $kubernetes }}, kubernetes: 8091{{ end }}}
probes: metrics
services:
  - name: console
    labels: {svc: console}
    annotations: {{ toJson $console.svcAnnotations }}
    type: {{ $console.serviceType }}
    port: {name: http, port: 80, targetPort: 8090}
  {{- if $kubernetes }}
  - name: console-kubernetes
    labels: {svc: console-kubernetes}
    port: {name: http, port: 80, targetPort: 8091}
  {{- end }}
volumes:
  - {name: spool, mount: /spool, source: {emptyDir: {sizeLimit: {{ toJson $console.spoolSize }}}}}
env:
  {{- include "fission.env.cluster" . | indent 2 }}
  {{- include "fission.env.liveMasterKey" . | indent 2 }}
  {{- include "fission.env.routerInternal" . | indent 2 }}
  {{- include "fission.env.database" . | indent 2 }}
  CONSOLE_DEMO: {{ $console.demo }}
  CONSOLE_STANDS: {{ toJson $stands | toJson }}
  {{- range $name, $stand := $console.stands }}
  {{- with $stand.existingSecret }}
  CONSOLE_CLIENT_SECRET_{{ upper $name }}: {secretKeyRef: {name: {{ toJson . }}, key: clientSecret}}
  {{- end }}
  {{- end }}
  {{- if $kubernetes }}
  CONSOLE_KUBERNETES_ADDR: ":8091"
  {{- end }}
  CONSOLE_UNRECORDED_STAND: {{ toJson $console.unrecordedStand }}
  CONSOLE_OPERATORS: {{ toJson $console.operators | toJson }}
  CONSOLE_DEMO_OPERATOR: {{ toJson $console.demoOperator }}
  FISSION_COMPONENTS: {{ without (include "fission.components" . | fromJsonArray) "executor" | join "," }}
  CONSOLE_LANGUAGES: {{ toJson $languages | toJson }}
  CONSOLE_PARSERS: {{ join "," $parsers | toJson }}
  CONSOLE_MAX_TENANTS: {{ toJson $console.maxTenants }}
  CONSOLE_MAX_CODE_SIZE: {{ toJson $console.maxCodeSize }}
  CONSOLE_MAX_ARCHIVE_SIZE: {{ toJson $console.maxArchiveSize }}
  CONSOLE_MAX_UNPACKED_SIZE: {{ toJson $console.maxUnpackedSize }}
  CONSOLE_SPOOL_DIR: /spool
  CONSOLE_SPOOL_SIZE: {{ toJson $console.spoolSize }}
  CONSOLE_PUBLIC_URL: {{ include "fission.console.publicURL" . | toJson }}
  CONSOLE_ROUTER_LOGIN: {{ .Values.authentication.enabled }}
  CONSOLE_REQUESTS_PER_SECOND: {{ toJson $console.requestsPerSecond }}
{{- end }}

{{- if include "fission.console.enabled" . }}
{{- include "fission.workload" (dict "root" . "role" "fission.console" "values" .Values.console) }}
{{- end }}
