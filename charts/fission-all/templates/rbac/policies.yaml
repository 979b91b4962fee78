{{- /* RBAC can neither select namespaces by label nor look inside an object. These policies do. */ -}}
{{- $accounts := printf "system:serviceaccount:%s:fission-" .Release.Namespace -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-tenant-bindings
  labels: {{- include "fission.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: ["*"]
        resources: [rolebindings]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: executor
      expression: request.userInfo.username == "{{ $accounts }}executor"
  variables:
    - name: names
      expression: >-
        {{ include "fission.tenantRules" . | fromYaml | keys | sortAlpha | toJson }}.map(account, "fission-tenant-" + account)
    - name: account
      expression: object.metadata.name.replace("fission-tenant-", "", 1)
    - name: inTenant
      expression: >-
        {{ include "fission.inTenant" . }}
  validations:
    - expression: >-
        request.operation == "CREATE" || oldObject.metadata.name in variables.names ||
        oldObject.metadata.?labels[?"fission.io/provisioned"].orValue("") == "true"
      reason: Forbidden
      message: the executor may change or delete only its own RoleBindings
    # The executor's condition stays on a former tenant until its removal is complete.
    - expression: >-
        request.operation == "DELETE" || variables.inTenant || variables.account == "cleanup" &&
        {{ include "fission.wasTenant" . }}
      reason: Forbidden
      message: the executor may grant access only in a tenant's namespace
    {{- if not (include "fission.console.kubernetes" .) }}
    - expression: >-
        request.operation == "DELETE" || variables.account != "console" ||
        namespaceObject.metadata.?labels[?"managed-by"].orValue("") == "fission-console"
      reason: Forbidden
      message: the console may be granted access only in a namespace that it made
    {{- end }}
    - expression: >-
        request.operation == "DELETE" || object.metadata.name in variables.names &&
        object.metadata.?labels[?"fission.io/provisioned"].orValue("") == "true"
      reason: Forbidden
      message: the RoleBinding must be named fission-tenant-<account> and labelled fission.io/provisioned=true
    - expression: >-
        request.operation == "DELETE" || object.roleRef.kind == "ClusterRole" &&
        object.roleRef.name == "fission-" + variables.account + "-tenant-workload"
      reason: Forbidden
      message: the RoleBinding fission-tenant-<account> must refer to the ClusterRole fission-<account>-tenant-workload
    - expression: >-
        request.operation == "DELETE" || has(object.subjects) && size(object.subjects) == 1 &&
        object.subjects.all(subject, subject.kind == "ServiceAccount" &&
        subject.name == "fission-" + (variables.account == "cleanup" ? "executor" : variables.account) &&
        subject.?namespace.orValue("") == "{{ .Release.Namespace }}")
      reason: Forbidden
      message: the one subject of the RoleBinding fission-tenant-<account> must be Fission's ServiceAccount fission-<account>
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-namespace-conditions
  labels: {{- include "fission.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [namespaces/status]
        operations: [UPDATE]
  matchConditions:
    - name: components
      expression: >-
        {{ include "fission.components" . }}.exists(component,
        request.userInfo.username == "{{ $accounts }}" + component)
  variables:
    - name: component
      expression: request.userInfo.username.replace("{{ $accounts }}", "", 1)
    - name: own
      expression: >-
        ["fission.io/" + variables.component] + (variables.component == "executor" ? ["FissionReady"] : [])
    - name: others
      expression: object.?status.?conditions.orValue([]).filter(c, !(c.type in variables.own))
    - name: oldOthers
      expression: oldObject.?status.?conditions.orValue([]).filter(c, !(c.type in variables.own))
  validations:
    # The status subresource of a Namespace accepts changes of metadata, and so of the label that makes a tenant.
    - expression: >-
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?generateName == oldObject.metadata.?generateName &&
        object.?spec.?finalizers == oldObject.?spec.?finalizers &&
        object.?status.?phase == oldObject.?status.?phase
      reason: Forbidden
      message: a Fission component may change nothing of a Namespace but its own condition
    - expression: >-
        size(variables.others) == size(variables.oldOthers) && variables.oldOthers.all(c, c in variables.others)
      reason: Forbidden
      message: a Fission component may change no condition of a Namespace but its own
    # Other policies take the executor's condition as proof that a namespace was a tenant.
    - expression: >-
        oldObject.?status.?conditions.orValue([]).exists(c, c.type == "fission.io/executor") ||
        !object.?status.?conditions.orValue([]).exists(c, c.type == "fission.io/executor") ||
        object.metadata.name in {{ include "fission.staticNamespaces" . }} ||
        object.metadata.?labels[?"fission.io/managed"].orValue("") == "true" &&
        object.metadata.name != "{{ .Release.Namespace }}" && !object.metadata.name.startsWith("kube-")
      reason: Forbidden
      message: the executor may add its condition only to a tenant's namespace
{{- range list "fission-tenant-bindings" "fission-namespace-conditions" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
  labels: {{- include "fission.labels" $ | nindent 4 }}
spec:
  policyName: {{ . }}
  validationActions: [Deny]
{{- end }}
