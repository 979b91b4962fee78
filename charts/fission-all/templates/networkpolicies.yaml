{{- /* Who may call each listener of the control plane. The executor makes the tenants' policies. */ -}}

{{/* A peer. Tenants choose labels of their pods, so it names the namespace too. Takes root and roles. */}}
{{- define "fission.peer.roles" -}}
{{ dict "namespaceSelector" (dict "matchLabels" (dict "kubernetes.io/metadata.name" .root.Release.Namespace))
  "podSelector" (dict "matchExpressions" (list (dict "key" "svc" "operator" "In" "values" .roles))) | toJson }}
{{- end }}

{{- define "fission.ingress.executor" }}
# A standby passes calls on to the leader.
- port: http
  from:
    - {{ include "fission.peer.roles" (dict "root" . "roles" (list "router" "executor" "console")) }}
{{- end }}

{{- define "fission.ingress.router" }}
- port: http
- port: internal
  from:
    - {{ include "fission.peer.roles" (dict "root" . "roles" (concat (include "fission.triggerRoles" . | fromJsonArray) (list "console" "mqtrigger" "mcp"))) }}
    {{- range .Values.networkPolicy.internalFrom }}
    - {{ toJson . }}
    {{- end }}
{{- end }}

{{- define "fission.ingress.storagesvc" }}
{{- $tenants := list (dict "matchLabels" (dict "fission.io/managed" "true")) }}
{{- with include "fission.staticNamespaces" . | fromJsonArray }}
{{- $tenants = append $tenants (dict "matchExpressions" (list (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" .))) }}
{{- end }}
- port: http
  from:
    {{- range $tenants }}
    - namespaceSelector: {{ toJson . }}
      podSelector: {matchExpressions: [{key: executorType, operator: In, values: [poolmgr, newdeploy]}]}
    - namespaceSelector: {{ toJson . }}
      podSelector: {matchLabels: {owner: buildermgr}}
    {{- end }}
    - {{ include "fission.peer.roles" (dict "root" . "roles" (list "console")) }}
    {{- range .Values.networkPolicy.internalFrom }}
    - {{ toJson . }}
    {{- end }}
{{- end }}

{{- define "fission.ingress.database" }}
- port: postgresql
  from:
    - {{ include "fission.peer.roles" (dict "root" . "roles" (list "router" "storagesvc" "console" "recorder")) }}
{{- end }}

{{- define "fission.ingress.webhook" }}
- port: https
  from: {{ toJson .Values.networkPolicy.webhookFrom }}
{{- end }}

{{- define "fission.ingress.console" }}
- port: http
{{- if include "fission.console.kubernetes" . }}
# The API server's proxy comes from where its calls of the webhook do.
- port: kubernetes
  from: {{ toJson .Values.networkPolicy.webhookFrom }}
{{- end }}
{{- end }}

{{- define "fission.ingress.mcp" }}
- port: mcp
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $noTenant := list (dict "key" "fission.io/managed" "operator" "DoesNotExist") }}
{{- with include "fission.staticNamespaces" . | fromJsonArray }}
{{- $noTenant = append $noTenant (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" .) }}
{{- end }}
{{- $scrapers := .Values.networkPolicy.metricsFrom | default (list (dict "namespaceSelector" (dict "matchExpressions" $noTenant))) }}

{{- $roles := append (include "fission.components" . | fromJsonArray) "webhook" }}
{{- if include "fission.console.enabled" . }}{{ $roles = append $roles "console" }}{{ end }}
{{- if include "fission.database.bundled" . }}{{ $roles = append $roles "database" }}{{ end }}
{{- range $role, $section := dict "canary" .Values.canaryDeployment "kafka" .Values.kafka "keda" .Values.mqt_keda "mcp" .Values.mcp }}
{{- if $section.enabled }}{{ $roles = append $roles $role }}{{ end }}
{{- end }}

{{- range $name := $roles }}
{{- $role := include (print "fission." $name) $ | fromYaml }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "fission.metadata" (dict "root" $ "name" (print "fission-" $role.name)) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ toJson $role.selector }}
  policyTypes: [Ingress]
  ingress:
    {{- with dig "ports" "metrics" 0 $role }}
    - ports: [{protocol: TCP, port: {{ . }}}]
      from: {{ toJson $scrapers }}
    {{- end }}
    {{- if $role.services }}
    {{- range include (print "fission.ingress." $name) $ | fromYamlArray }}
    - ports: [{protocol: TCP, port: {{ get $role.ports .port }}}]
      {{- with .from }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
