{{- /* The roles that hold the master key watch its Secret, so that all of them change keys together. */ -}}
{{- $roles := include "fission.components" . | fromJsonArray }}
{{- if include "fission.console.enabled" . }}{{ $roles = append $roles "console" }}{{ end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-master-key") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [fission-internal-auth]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-master-key") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-master-key}
subjects:
  {{- range $roles }}
  - {kind: ServiceAccount, name: fission-{{ . }}, namespace: {{ $.Release.Namespace | quote }}}
  {{- end }}
