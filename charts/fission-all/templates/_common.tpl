{{/* The labels of every object. Selectors use `svc` and `application` only. */}}
{{- define "fission.labels" -}}
app.kubernetes.io/part-of: fission
{{- end }}

{{/* The static namespaces, as a JSON array. */}}
{{- define "fission.staticNamespaces" -}}
{{ prepend (.Values.additionalFissionNamespaces | default list) .Values.defaultNamespace | compact | uniq | toJson }}
{{- end }}

{{/* A Role and its binding to an account of the install namespace. Takes root, name, namespace, account and rules (YAML). */}}
{{- define "fission.grant" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .name }}
  namespace: {{ .namespace | quote }}
  labels: {{- include "fission.labels" .root | nindent 4 }}
rules: {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .name }}
  namespace: {{ .namespace | quote }}
  labels: {{- include "fission.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .account }}, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}

{{/* An account of the install namespace. Takes root and name, and optionally annotations. */}}
{{- define "fission.account" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .name }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels: {{- include "fission.labels" .root | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* The metadata of an object in the install namespace. Takes root and name. */}}
{{- define "fission.metadata" -}}
name: {{ .name }}
namespace: {{ .root.Release.Namespace | quote }}
labels: {{- include "fission.labels" .root | nindent 2 }}
{{- end }}

{{/* An image reference. Takes root and the values with repository, image and imageTag. */}}
{{- define "fission.image" -}}
{{- $tag := .values.imageTag | default .root.Values.imageTag | default .root.Chart.AppVersion -}}
{{ list (.values.repository | default .root.Values.repository) .values.image | compact | join "/" }}:{{ $tag }}
{{- end }}

{{/* A Secret's key, in base64: the given value, else what the cluster holds, else a new one. Takes root, secret, key and value. */}}
{{- define "fission.keptKey" -}}
{{- $existing := lookup "v1" "Secret" .root.Release.Namespace .secret | dig "data" .key "" -}}
{{ .value | default "" | b64enc | default $existing | default (randAlphaNum 43 | b64enc) }}
{{- end }}

{{/* A pod annotation's value, which replaces the pods when what they read at start has changed. */}}
{{- define "fission.checksum" -}}
{{ toJson . | sha256sum | trunc 8 }}
{{- end }}

{{/* The rules for holding the named Lease. RBAC cannot confine `create` by name. */}}
{{- define "fission.leaseRules" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ . }}]
  verbs: [get, update]
{{- end }}
