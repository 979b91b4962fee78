# For a tenant's people: bind it to them with a RoleBinding in their namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-developer
  labels: {{- include "fission.labels" . | nindent 4 }}
    {{- if .Values.tenancy.aggregateDeveloperRole }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    {{- end }}
rules:
  - apiGroups: [fission.io]
    resources:
      - canaryconfigs
      - environments
      - functions
      - httptriggers
      - kuberneteswatchtriggers
      - messagequeuetriggers
      - packages
      - timetriggers
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [pods, events, resourcequotas, limitranges]
    verbs: [get, list, watch]
  # The CLI looks up the Secrets and ConfigMaps that a function names. A function could read them anyway.
  - apiGroups: [""]
    resources: [pods/log, namespaces, secrets, configmaps]
    verbs: [get]
  # Confined by the policy fission-developer-objects, which knows the role by the next rule. No such resource exists.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [create, update, patch, delete]
  - apiGroups: [fission.io]
    resources: [confinement]
    verbs: [developer]
