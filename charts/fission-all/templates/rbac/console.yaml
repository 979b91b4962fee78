{{- /* The console makes namespaces, and gets its rights in each from the executor. */ -}}
{{- $name := "fission-console" }}
{{- $hasOperators := not (empty (or .Values.console.operators .Values.console.demoOperator)) }}

{{- /* The profiles between which the console may move a tenant, as a JSON array. */}}
{{- define "fission.console.plans" }}
{{- $profiles := merge (dict) (.Values.tenancy.profiles | default dict) (dict "default" dict) }}
{{- $own := .Values.console.profile | default dict }}
{{- $levels := dict "privileged" 0 "baseline" 1 "restricted" 2 }}
{{- $plans := list "console" }}
{{- range .Values.console.plans }}
{{- if not (or (eq . "console") (hasKey $profiles .)) }}{{ fail (printf "console.plans names %q, which tenancy.profiles lacks" .) }}{{ end }}
{{- $plans = append $plans . }}
{{- else }}
{{- range $name, $profile := $profiles }}
{{- $profile = $profile | default dict }}
{{- $network := or (ne (toString $profile.network) "open") (eq (toString $own.network) "open") }}
{{- $security := ge (get $levels ($profile.podSecurity | default "baseline") | int) (get $levels ($own.podSecurity | default "baseline") | int) }}
{{- $sandbox := or (empty $own.runtimeClassName) (eq (toString $profile.runtimeClassName) (toString $own.runtimeClassName)) }}
{{- if and $network $security $sandbox $profile.quota }}{{ $plans = append $plans $name }}{{ end }}
{{- end }}
{{- end }}
{{- $plans | uniq | sortAlpha | toJson }}
{{- end }}

{{- define "fission.console.installRules" }}
# Confined by the policy fission-console-leases.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [fission-profiles, fission-console-plans]
  verbs: [list, watch]
# To reach each of its own replicas, and each of the router's.
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list]
{{- end }}

{{- if include "fission.console.enabled" . }}
{{- include "fission.account" (dict "root" . "name" $name "annotations" .Values.console.serviceAccountAnnotations) }}
{{- include "fission.grant" (dict "root" . "name" $name "namespace" .Release.Namespace "account" $name "rules" (include "fission.console.installRules" .)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "fission.labels" . | nindent 4 }}
rules:
  # Confined by the policy fission-console-namespaces.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch{{ if include "fission.console.signUp" . }}, create, patch, delete{{ end }}]
  # One watch brings the members and the keys' digests of all tenants.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [fission-console-roster]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "fission.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- if include "fission.console.kubernetes" . }}
---
# The way to the console for a client that has only a kubeconfig. That port takes only the tokens of Kubernetes identities.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-console-proxy") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["console-kubernetes:http"]
    verbs: [get, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-console-proxy") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-console-proxy}
subjects:
  {{- range dig "kubernetes" "groups" (list "system:authenticated") .Values.console }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ toJson . }}}
  {{- end }}
{{- end }}
{{- if $hasOperators }}
---
# What the policy fission-console-namespaces allows. The console watches this, so a new profile needs no restart.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-console-plans") | nindent 2 }}
data:
  plans: {{ include "fission.console.plans" . | quote }}
{{- end }}
{{- end }}

{{- include "fission.policy" (dict "root" . "name" "fission-console-leases" "roles" (list "console") "operations" "CREATE, UPDATE, DELETE"
  "resources" (dict "coordination.k8s.io" "leases")) }}
  validations:
    - expression: >-
        [oldObject, object].all(o, o == null || o.metadata.name == "fission-mt-console" || o.metadata.name.startsWith("fission-console-"))
      reason: Forbidden
      message: the console may write no Lease but its own

{{- include "fission.policy" (dict "root" . "name" "fission-console-secrets" "roles" (list "console") "operations" "CREATE, UPDATE, DELETE"
  "resources" (dict "" "secrets")) }}
  validations:
    - expression: >-
        [oldObject, object].all(o, o == null || o.metadata.name.startsWith("console-secret-") &&
        o.metadata.?labels[?"managed-by"].orValue("") == "fission-console")
      reason: Forbidden
      message: the console may write no Secret but its own
    # Kubernetes would fill one of type service-account-token with the token of any account.
    - expression: '[oldObject, object].all(o, o == null || o.type == "Opaque")'
      reason: Forbidden
      message: the console's Secrets must be of type Opaque

{{- include "fission.policy" (dict "root" . "name" "fission-console-rosters" "roles" (list "console") "operations" "CREATE, UPDATE"
  "resources" (dict "" "configmaps")) }}
  validations:
    - expression: >-
        object.metadata.name == "fission-console-roster" && namespaceObject.metadata.?labels[?"managed-by"].orValue("") == "fission-console"
      reason: Forbidden
      message: the console may write no ConfigMap but the roster of a namespace that it made

{{- include "fission.policy" (dict "root" . "name" "fission-console-namespaces" "roles" (list "console") "operations" "CREATE, UPDATE, DELETE"
  "resources" (dict "" "namespaces")) }}
    - name: deleting
      expression: request.operation == "DELETE"
    - name: before
      expression: 'oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})'
    - name: after
      expression: object.metadata.?annotations.orValue({})
    - name: grants
      expression: >-
        {"fission.io/profile": "console", "fission.io/route-prefixes": "/" + object.metadata.name.substring(8, 20)}
    # Only an operator changes a plan or suspends, so a console that has none can do neither.
    - name: plans
      expression: {{ ternary (printf "dyn(%s)" (include "fission.console.plans" .)) "dyn([])" $hasOperators | quote }}
    - name: suspends
      expression: >-
        {{ $hasOperators }} && object.metadata.?labels[?"fission.io/managed"].orValue("") in ["true", "false"]
  validations:
    - expression: >-
        [oldObject, object].all(o, o == null || o.metadata.name.matches("^fission-[0-9a-f]{16}$") &&
        o.metadata.?labels[?"managed-by"].orValue("") == "fission-console")
      reason: Forbidden
      message: the console may write only its own namespaces
    # Made again, it would have the label.
    - expression: '!variables.deleting || oldObject.metadata.?labels[?"fission.io/managed"].orValue("") == "true"'
      reason: Forbidden
      message: the console may not delete a suspended tenant
    - expression: >-
        variables.deleting || (oldObject != null ? oldObject.metadata.labels.all(key, key in object.metadata.labels) &&
        object.metadata.labels.all(key, key == "fission.io/managed" && variables.suspends ||
        key in oldObject.metadata.labels && object.metadata.labels[key] == oldObject.metadata.labels[key]) :
        object.metadata.labels.all(key, key in ["managed-by", "fission.io/managed", "kubernetes.io/metadata.name"]))
      reason: Forbidden
      message: the console may set no label but those that make a tenant, and may change none but to suspend or resume for an operator
    - expression: >-
        variables.deleting || variables.before.all(key, key in variables.after || key in ["fission.io/quota", "fission-console/quota"]) &&
        variables.grants.all(key, key in variables.after) &&
        variables.after.all(key, key in ["fission.io/quota", "fission-console/quota"] ||
        key in ["fission-console/stand", "fission.io/owner"] && variables.before[?key].orValue("") == "" ||
        key == "fission.io/profile" && variables.before[?key].orValue("") in variables.plans && variables.after[key] in variables.plans ||
        (key in variables.before ? variables.after[key] == variables.before[key] :
        key in variables.grants && variables.after[key] == variables.grants[key]))
      reason: Forbidden
      message: the console may grant a namespace nothing but its own profile or another of console.plans, its own route prefix, a quota and a first owner
    - expression: >-
        variables.deleting || (oldObject == null ? !has(object.metadata.finalizers) && !has(object.metadata.ownerReferences) &&
        object.?spec.?finalizers.orValue([]).all(name, name == "kubernetes") :
        object.metadata.?finalizers == oldObject.metadata.?finalizers && object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences)
      reason: Forbidden
      message: the console may set no finalizer and no owner

{{- /* A Function that is restored gets a new UID. Kubernetes would take a part that names the old one for garbage, and delete it at once. */}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-console-restores
  labels: {{- include "fission.labels" . | nindent 4 }}
spec:
  policyName: fission-console-restores
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-console-restores
  labels: {{- include "fission.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {managed-by: fission-console}
    resourceRules:
      - apiGroups: [fission.io]
        apiVersions: ["*"]
        resources: [environments, packages, httptriggers, timetriggers]
        operations: [CREATE]
  validations:
    - expression: >-
        request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:fission-console" ||
        !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == "Function")
      reason: Forbidden
      message: >-
        restore the console's objects without metadata.ownerReferences: their Functions get new UIDs, so Kubernetes would delete them
