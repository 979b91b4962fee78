{{- /* What the executor and buildermgr need outside their RoleBindings to remove a tenant. */ -}}
{{- range $role := list "executor" "buildermgr" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-{{ $role }}-removal
  labels: {{- include "fission.labels" $ | nindent 4 }}
rules:
  # Kubernetes deletes the RoleBindings of a namespace that is being deleted, and admits no new one.
  # Confined by the policies fission-pod-deletion and fission-tenant-workloads.
  - apiGroups: [""]
    resources: [pods]
    verbs: [deletecollection]
  {{- if eq $role "executor" }}
  # Confined by the policy fission-tenant-bindings.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [deletecollection]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fission-{{ $role }}-removal
  labels: {{- include "fission.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-{{ $role }}-removal}
subjects:
  - {kind: ServiceAccount, name: fission-{{ $role }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}

{{- include "fission.policy" (dict "root" . "name" "fission-pod-deletion" "roles" (list "executor" "buildermgr") "operations" "DELETE"
  "resources" (dict "" "pods")) }}
  validations:
    # The verb `delete` comes only from the role's RoleBinding in the namespace.
    - expression: >-
        {{ include "fission.terminating" . }} ||
        variables.role == "executor" && {{ include "fission.wasTenant" . }} ||
        authorizer.group("").resource("pods").namespace(request.namespace).name(oldObject.metadata.name).check("delete").allowed()
      reason: Forbidden
      message: pods may be deleted only in a namespace that is being deleted, or that is or just was a tenant
