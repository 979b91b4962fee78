{{- /* What each account may do inside a tenant. The executor binds these there; nothing binds them cluster-wide. */ -}}

{{- /* A server-side apply takes `patch`, and `create` as well if the object does not exist yet. */ -}}
{{- define "fission.tenantRules" }}
executor:
  - apiGroups: [fission.io]
    resources: [functions, environments, packages]
    verbs: [get, list, watch]
  # Functions are patched to release upstream's finalizer.
  - apiGroups: [fission.io]
    resources: [functions, functions/status, environments/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete, deletecollection]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list, watch, deletecollection]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch, create, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [serviceaccounts, secrets]
    verbs: [get, list, watch, create, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [resourcequotas, limitranges]
    verbs: [get, create, patch, delete, deletecollection]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, create, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]

# The executor's, for a removal from a former tenant in which its own grant has been deleted. It reads no Secret.
cleanup:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, deletecollection]
  - apiGroups: [apps]
    resources: [deployments, replicasets]
    verbs: [list, deletecollection]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, deletecollection]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, delete]
  - apiGroups: [""]
    resources: [serviceaccounts, secrets, resourcequotas, limitranges]
    verbs: [deletecollection]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [deletecollection]

router:
  - apiGroups: [fission.io]
    resources: [httptriggers, functions]
    verbs: [list, watch]
  - apiGroups: [fission.io]
    resources: [httptriggers/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]

buildermgr:
  - apiGroups: [fission.io]
    resources: [environments]
    verbs: [get, list, watch]
  - apiGroups: [fission.io]
    resources: [packages]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [fission.io]
    resources: [packages/status]
    verbs: [patch]
  - apiGroups: [fission.io]
    resources: [functions]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, delete]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch, create, update, delete]
  {{- if and .Values.packageRegistry.enabled .Values.packageRegistry.pushSecret }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ .Values.packageRegistry.pushSecret }}]
    verbs: [get]
  {{- end }}

timer:
  - apiGroups: [fission.io]
    resources: [timetriggers]
    verbs: [list, watch]
  - apiGroups: [fission.io]
    resources: [timetriggers/status]
    verbs: [patch]
  {{- include "fission.leaseRules" "fission-mt-timer-checkpoint" | indent 2 }}

kubewatcher:
  - apiGroups: [fission.io]
    resources: [kuberneteswatchtriggers]
    verbs: [list, watch]
  - apiGroups: [fission.io]
    resources: [kuberneteswatchtriggers/status]
    verbs: [patch]
  {{- include "fission.leaseRules" "fission-mt-kubewatcher-checkpoint" | indent 2 }}
  - apiGroups: [""]
    resources: [pods, services, replicationcontrollers]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
{{- if include "fission.records.enabled" . }}

recorder:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
{{- end }}

# In the namespaces that the console made, and with console.kubernetes.enabled in all that are labelled.
console:
  - apiGroups: [fission.io]
    resources: [functions, packages, httptriggers, timetriggers]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [fission.io]
    resources: [functions, httptriggers]
    verbs: [watch]
  - apiGroups: [fission.io]
    resources: [environments]
    verbs: [list, create, update, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [get]
  # Confined by the policy fission-console-secrets. It lists only their metadata, which RBAC cannot express.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, create, patch, delete]
  # It reads rosters and the proofs of Kubernetes identities, and writes the former. Confined by the policy fission-console-rosters.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update]
  - apiGroups: [authorization.k8s.io]
    resources: [localsubjectaccessreviews]
    verbs: [create]
{{- end }}

{{- range $account, $rules := include "fission.tenantRules" . | fromYaml }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-{{ $account }}-tenant-workload
  labels: {{- include "fission.labels" $ | nindent 4 }}
rules:
  {{- range $rules }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: [{{ join ", " .resources }}]
    {{- with .resourceNames }}
    resourceNames: [{{ join ", " . }}]
    {{- end }}
    verbs: [{{ join ", " .verbs }}]
  {{- end }}
{{- end }}
