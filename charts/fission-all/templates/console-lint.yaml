{{- /* Each language's own parser reads strangers' files, so it runs apart from the console's keys, with no token and no way out. */ -}}
{{- $parsers := include "fission.console.parsers" . | fromYaml }}
{{- if and (include "fission.console.signUp" .) $parsers }}
{{- $values := .Values.console.lint }}
{{- $selector := dict "svc" "console-lint" }}
{{- $role := dict "name" "console-lint" "selector" $selector "account" "default" "noToken" true "services" true "args" list "env" dict }}
{{- $pod := include "fission.podSpec" (dict "root" . "values" $values "role" $role) | fromYaml }}
{{- $containers := list }}
{{- $volumes := list }}
{{- range $name, $parser := $parsers }}
{{- $containers = append $containers (mergeOverwrite (first $pod.containers | deepCopy) (dict
  "name" $name "image" $parser.image "command" (list "/fission-lint") "args" (list (print "--language=" $name) (print "--port=" $parser.port))
  "ports" (list (dict "name" $name "containerPort" $parser.port))
  "startupProbe" (dict "httpGet" (dict "path" "/readyz" "port" $name) "periodSeconds" 1 "failureThreshold" 120)
  "livenessProbe" (dict "httpGet" (dict "path" "/healthz" "port" $name) "periodSeconds" 30 "timeoutSeconds" 10)
  "volumeMounts" (list (dict "name" $name "mountPath" "/tmp")))) }}
{{- $volumes = append $volumes (dict "name" $name "emptyDir" (dict "sizeLimit" "64Mi")) }}
{{- end }}
{{- $_ := set $pod "containers" $containers }}
{{- $_ := set $pod "volumes" $volumes }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "fission.metadata" (dict "root" . "name" "console-lint") | nindent 2 }}
    {{- toYaml $selector | nindent 4 }}
spec:
  replicas: {{ $values.replicas }}
  revisionHistoryLimit: 3
  selector:
    matchLabels: {{ toJson $selector }}
  strategy: {{ $values.strategy | default (dict "type" "RollingUpdate" "rollingUpdate" (dict "maxSurge" 1 "maxUnavailable" 0)) | toJson }}
  template:
    metadata:
      labels: {{- include "fission.labels" . | nindent 8 }}
        {{- toYaml $selector | nindent 8 }}
      annotations: {{ $values.podAnnotations | default dict | toJson }}
    spec: {{- toYaml $pod | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "fission.metadata" (dict "root" . "name" "console-lint") | nindent 2 }}
spec:
  selector: {{ toJson $selector }}
  ports:
    {{- range $name, $parser := $parsers }}
    - {name: {{ $name }}, port: {{ $parser.port }}}
    {{- end }}
{{- include "fission.disruptionBudget" (dict "root" . "values" $values "role" $role) }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-console-lint") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ toJson $selector }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{{ include "fission.peer.roles" (dict "root" . "roles" (list "console")) }}]
{{- end }}
{{- end }}
