{{/* CEL: whether the request is for a tenant's namespace. */}}
{{- define "fission.inTenant" -}}
request.namespace in {{ include "fission.staticNamespaces" . }} || namespaceObject.metadata.?labels[?"fission.io/managed"].orValue("") == "true" && request.namespace != "{{ .Release.Namespace }}" && !request.namespace.startsWith("kube-")
{{- end }}

{{/* CEL: whether the request's namespace has the executor's condition, and so is a tenant or is not yet fully removed. */}}
{{- define "fission.wasTenant" -}}
dyn(namespaceObject).?status.?conditions.orValue([]).exists(c, c.type == "fission.io/executor")
{{- end }}

{{/* CEL: whether the request's namespace is being deleted. */}}
{{- define "fission.terminating" -}}
dyn(namespaceObject).?status.?phase.orValue("") == "Terminating"
{{- end }}

{{/* The names of the network probe's pods, as a JSON array. */}}
{{- define "fission.probePods" -}}
["fission-network-probe-server", "fission-network-probe-client"]
{{- end }}

{{/* CEL: whether the executor creates or deletes one of the network probe's pods. */}}
{{- define "fission.isProbePod" -}}
variables.role == "executor" && request.namespace == "{{ .Release.Namespace }}" && request.resource.resource == "pods" && request.operation != "UPDATE" && (request.operation == "DELETE" ? oldObject : object).metadata.name in {{ include "fission.probePods" . }}
{{- end }}

{{/*
The binding of a ValidatingAdmissionPolicy, and the policy up to its first variable, `role`. The caller goes on with
variables and validations. Takes root, name, roles (whose requests it checks), operations, resources (by API group),
and optionally operationsOf, for resources that differ.
*/}}
{{- define "fission.policy" }}
{{- $prefix := printf "system:serviceaccount:%s:fission-" .root.Release.Namespace }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels: {{- include "fission.labels" .root | nindent 4 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .name }}
  labels: {{- include "fission.labels" .root | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- range $group, $resources := .resources }}
      - apiGroups: [{{ quote $group }}]
        apiVersions: ["*"]
        resources: [{{ $resources }}]
        operations: [{{ get ($.operationsOf | default dict) $resources | default $.operations }}]
      {{- end }}
  matchConditions:
    - name: roles
      expression: >-
        {{ toJson .roles }}.exists(role, request.userInfo.username == "{{ $prefix }}" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("{{ $prefix }}", "", 1)
{{- end }}
