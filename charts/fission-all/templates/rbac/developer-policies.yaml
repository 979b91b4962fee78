{{- /* RBAC cannot tell one Secret or ConfigMap from another. These policies do, for those that a tenant's people write. */ -}}

{{- define "fission.policy.binding" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels: {{- include "fission.labels" .root | nindent 4 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
{{- end }}

{{- $theirs := list "kube-root-ca.crt" .Values.packageRegistry.pushSecret .Values.packageRegistry.pullSecret | compact }}
{{- include "fission.policy.binding" (dict "root" . "name" "fission-developer-objects") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-developer-objects
  labels: {{- include "fission.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [secrets, configmaps]
        operations: [CREATE, UPDATE, DELETE]
  # It goes by the role, and not by the label, since a suspended tenant keeps its RoleBindings. Whoever may mint the
  # namespace's tokens anyway, as with edit or admin, is not held.
  matchConditions:
    - name: developer
      expression: authorizer.group("fission.io").resource("confinement").namespace(request.namespace).check("developer").allowed()
    - name: nothing-more
      expression: '!authorizer.group("").resource("serviceaccounts").subresource("token").namespace(request.namespace).check("create").allowed()'
  variables:
    - name: versions
      expression: '[oldObject, object].filter(o, o != null)'
  validations:
    - expression: request.namespace != "{{ .Release.Namespace }}" && !request.namespace.startsWith("kube-")
      reason: Forbidden
      message: fission-developer may write no Secret or ConfigMap in a namespace of the control plane
    - expression: >-
        variables.versions.all(o, !(o.metadata.name in {{ toJson $theirs }}) &&
        (!o.metadata.name.startsWith("fission-") || request.resource.resource == "configmaps" && o.metadata.name.startsWith("fission-sign-in-")) &&
        !("fission.io/provisioned" in o.metadata.?labels.orValue({})))
      reason: Forbidden
      message: that object is the platform's, as are all whose names begin with fission-; choose another name
    # Kubernetes fills a Secret of type service-account-token with the token of any account. OpenShift goes by annotations too.
    - expression: >-
        request.resource.resource != "secrets" || variables.versions.all(o,
        o.type in ["Opaque", "kubernetes.io/basic-auth", "kubernetes.io/ssh-auth", "kubernetes.io/tls", "kubernetes.io/dockerconfigjson"] &&
        !o.metadata.?annotations.orValue({}).exists(key, key.startsWith("kubernetes.io/service-account") || key.startsWith("openshift.io/")))
      reason: Forbidden
      message: fission-developer may write only plain Secrets, and none that would be filled with a token
    - expression: >-
        object == null || object.metadata.?finalizers.orValue([]).all(name, oldObject != null && name in oldObject.metadata.?finalizers.orValue([]))
      reason: Forbidden
      message: fission-developer may add no finalizer, which would keep the namespace from being deleted

{{- /* The console believes what such a ConfigMap says of its creator. It is held even while the console is off. */}}
{{- include "fission.policy.binding" (dict "root" . "name" "fission-sign-in") }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-sign-in
  labels: {{- include "fission.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [configmaps]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: sign-in
      expression: object.metadata.?name.orValue("").startsWith("fission-sign-in-")
    - name: changed
      expression: oldObject == null || object.?data != oldObject.?data
  variables:
    - name: data
      expression: object.?data.orValue({})
    - name: extra
      expression: request.userInfo.?extra.orValue({})
    - name: lines
      expression: variables.data[?"extra"].orValue("").split("\n").filter(line, line != "")
  validations:
    - expression: >-
        request.operation == "CREATE" &&
        variables.data[?"username"].orValue("") == request.userInfo.username &&
        variables.data[?"uid"].orValue("") == request.userInfo.?uid.orValue("") &&
        variables.data[?"groups"].orValue("").split("\n").filter(group, group != "") == request.userInfo.?groups.orValue([]) &&
        variables.extra.all(key, variables.extra[key].all(value, key + " " + value in variables.lines)) &&
        variables.lines.all(line, variables.extra.exists(key, variables.extra[key].exists(value, line == key + " " + value)))
      reason: Forbidden
      message: a ConfigMap named fission-sign-in-* must hold the identity of its creator, and cannot be changed
