{{- /* What the components may do outside the tenants. */ -}}

{{- define "fission.installRules" }}
{{- include "fission.leaseRules" (print "fission-mt-" .) }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [fission-profiles]
  verbs: [list, watch]
{{- if has . (list "executor" "buildermgr") }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [fission-network-probe]
  verbs: [list, watch]
{{- end }}
{{- if eq . "executor" }}
# The network probe. A server-side apply names what it creates, and needs `delete` to change an owner.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [fission-network-probe]
  verbs: [get, create, patch, delete]
- apiGroups: [""]
  resources: [podtemplates]
  resourceNames: [fission-network-probe]
  verbs: [get]
# Confined by the policies fission-tenant-workloads and fission-network-probe.
- apiGroups: [""]
  resources: [pods]
  verbs: [create]
- apiGroups: [""]
  resources: [pods]
  resourceNames: {{ include "fission.probePods" . }}
  verbs: [get, delete]
{{- end }}
{{- if eq . "router" }}
# The records of tenants' route claims. Confined by the policy fission-route-claims.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [list, watch, create, update]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes]
  verbs: [get, list, watch, create, patch, delete]
{{- end }}
{{- end }}

{{- include "fission.account" (dict "root" . "name" "fission-webhook" "annotations" .Values.webhook.serviceAccountAnnotations) }}

{{- range $component := include "fission.components" . | fromJsonArray }}
{{- $name := print "fission-" $component }}
{{- include "fission.account" (dict "root" $ "name" $name "annotations" (include "fission.section" (list $ $component) | fromJson).serviceAccountAnnotations) }}
{{- include "fission.grant" (dict "root" $ "name" $name "namespace" $.Release.Namespace "account" $name "rules" (include "fission.installRules" $component)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "fission.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Confined by the policy fission-namespace-conditions.
  - apiGroups: [""]
    resources: [namespaces/status]
    verbs: [patch]
  {{- if eq $component "executor" }}
  # Confined by the policy fission-events.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # One watch of each kind follows what the profiles ask for in all tenants.
  - apiGroups: [""]
    resources: [resourcequotas, limitranges]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list, watch]
  # Confined by the policy fission-tenant-bindings.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [bind]
    resourceNames:
      {{- range include "fission.tenantRules" $ | fromYaml | keys | sortAlpha }}
      - fission-{{ . }}-tenant-workload
      {{- end }}
  {{- else if ne $component "storagesvc" }}
  # A new tenant is added as soon as the role's own RoleBinding is there.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [fission-tenant-{{ $component }}]
    verbs: [list, watch]
  {{- end }}
  {{- if eq $.Values.tenancy.watchScope "cluster" }}
  # What the role watches in each tenant. Secrets, ConfigMaps and the kinds that watch triggers name stay per tenant.
  {{- range get (include "fission.tenantRules" $ | fromYaml) $component | default list }}
  {{- $resources := without .resources "secrets" "configmaps" "replicasets" }}
  {{- if and $resources (has "watch" .verbs) (or (ne $component "kubewatcher") (has "fission.io" .apiGroups)) }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson $resources }}
    verbs: [list, watch]
  {{- end }}
  {{- end }}
  {{- end }}
  {{- if eq $component "storagesvc" }}
  # The pruner keeps the archives of every Package, also outside the tenants.
  - apiGroups: [fission.io]
    resources: [packages]
    verbs: [list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "fission.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
