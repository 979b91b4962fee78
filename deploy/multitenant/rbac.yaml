# Generated from charts/fission-all by hack/generate-rbac.sh. Do not edit; see doc/install.md.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fission-console
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-console
  labels:
    app.kubernetes.io/part-of: fission
rules:
  # Confined by the policy fission-console-namespaces.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, create, patch, delete]
  # One watch brings the members and the keys' digests of all tenants.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [fission-console-roster]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fission-console
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-console}
subjects:
  - {kind: ServiceAccount, name: fission-console, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fission-console
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
rules:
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
---
# The way to the console for a client that has only a kubeconfig. That port takes only the tokens of Kubernetes identities.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fission-console-proxy
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["console-kubernetes:http"]
    verbs: [get, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fission-console
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-console}
subjects:
  - {kind: ServiceAccount, name: fission-console, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fission-console-proxy
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-console-proxy}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-console-leases
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["coordination.k8s.io"]
        apiVersions: ["*"]
        resources: [leases]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: roles
      expression: >-
        ["console"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
  validations:
    - expression: >-
        [oldObject, object].all(o, o == null || o.metadata.name == "fission-mt-console" || o.metadata.name.startsWith("fission-console-"))
      reason: Forbidden
      message: the console may write no Lease but its own
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-console-secrets
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [secrets]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: roles
      expression: >-
        ["console"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-console-rosters
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [configmaps]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: roles
      expression: >-
        ["console"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
  validations:
    - expression: >-
        object.metadata.name == "fission-console-roster" && namespaceObject.metadata.?labels[?"managed-by"].orValue("") == "fission-console"
      reason: Forbidden
      message: the console may write no ConfigMap but the roster of a namespace that it made
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-console-namespaces
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [namespaces]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: roles
      expression: >-
        ["console"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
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
      expression: "dyn([])"
    - name: suspends
      expression: >-
        false && object.metadata.?labels[?"fission.io/managed"].orValue("") in ["true", "false"]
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-console-restores
  labels:
    app.kubernetes.io/part-of: fission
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
        request.userInfo.username == "system:serviceaccount:fission:fission-console" ||
        !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == "Function")
      reason: Forbidden
      message: >-
        restore the console's objects without metadata.ownerReferences: their Functions get new UIDs, so Kubernetes would delete them
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-console-leases
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-console-leases
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-console-secrets
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-console-secrets
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-console-rosters
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-console-rosters
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-console-namespaces
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-console-namespaces
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-console-restores
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-console-restores
  validationActions: [Deny]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fission-webhook
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fission-executor
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fission-router
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fission-buildermgr
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fission-storagesvc
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fission-recorder
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fission-timer
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fission-kubewatcher
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-executor
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Confined by the policy fission-namespace-conditions.
  - apiGroups: [""]
    resources: [namespaces/status]
    verbs: [patch]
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
      - fission-buildermgr-tenant-workload
      - fission-cleanup-tenant-workload
      - fission-console-tenant-workload
      - fission-executor-tenant-workload
      - fission-kubewatcher-tenant-workload
      - fission-recorder-tenant-workload
      - fission-router-tenant-workload
      - fission-timer-tenant-workload
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-router
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Confined by the policy fission-namespace-conditions.
  - apiGroups: [""]
    resources: [namespaces/status]
    verbs: [patch]
  # A new tenant is added as soon as the role's own RoleBinding is there.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [fission-tenant-router]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-buildermgr
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Confined by the policy fission-namespace-conditions.
  - apiGroups: [""]
    resources: [namespaces/status]
    verbs: [patch]
  # A new tenant is added as soon as the role's own RoleBinding is there.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [fission-tenant-buildermgr]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-storagesvc
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Confined by the policy fission-namespace-conditions.
  - apiGroups: [""]
    resources: [namespaces/status]
    verbs: [patch]
  # The pruner keeps the archives of every Package, also outside the tenants.
  - apiGroups: [fission.io]
    resources: [packages]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-recorder
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Confined by the policy fission-namespace-conditions.
  - apiGroups: [""]
    resources: [namespaces/status]
    verbs: [patch]
  # A new tenant is added as soon as the role's own RoleBinding is there.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [fission-tenant-recorder]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-timer
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Confined by the policy fission-namespace-conditions.
  - apiGroups: [""]
    resources: [namespaces/status]
    verbs: [patch]
  # A new tenant is added as soon as the role's own RoleBinding is there.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [fission-tenant-timer]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-kubewatcher
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # Confined by the policy fission-namespace-conditions.
  - apiGroups: [""]
    resources: [namespaces/status]
    verbs: [patch]
  # A new tenant is added as soon as the role's own RoleBinding is there.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    resourceNames: [fission-tenant-kubewatcher]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fission-executor
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-executor}
subjects:
  - {kind: ServiceAccount, name: fission-executor, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fission-router
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-router}
subjects:
  - {kind: ServiceAccount, name: fission-router, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fission-buildermgr
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-buildermgr}
subjects:
  - {kind: ServiceAccount, name: fission-buildermgr, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fission-storagesvc
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-storagesvc}
subjects:
  - {kind: ServiceAccount, name: fission-storagesvc, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fission-recorder
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-recorder}
subjects:
  - {kind: ServiceAccount, name: fission-recorder, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fission-timer
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-timer}
subjects:
  - {kind: ServiceAccount, name: fission-timer, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fission-kubewatcher
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-kubewatcher}
subjects:
  - {kind: ServiceAccount, name: fission-kubewatcher, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fission-executor
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [fission-mt-executor]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [fission-profiles]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [fission-network-probe]
    verbs: [list, watch]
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
    resourceNames: ["fission-network-probe-server", "fission-network-probe-client"]
    verbs: [get, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fission-router
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [fission-mt-router]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [fission-profiles]
    verbs: [list, watch]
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fission-buildermgr
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [fission-mt-buildermgr]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [fission-profiles]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [fission-network-probe]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fission-storagesvc
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [fission-mt-storagesvc]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [fission-profiles]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fission-recorder
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [fission-mt-recorder]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [fission-profiles]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fission-timer
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [fission-mt-timer]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [fission-profiles]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fission-kubewatcher
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [fission-mt-kubewatcher]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [fission-profiles]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fission-executor
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-executor}
subjects:
  - {kind: ServiceAccount, name: fission-executor, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fission-router
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-router}
subjects:
  - {kind: ServiceAccount, name: fission-router, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fission-buildermgr
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-buildermgr}
subjects:
  - {kind: ServiceAccount, name: fission-buildermgr, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fission-storagesvc
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-storagesvc}
subjects:
  - {kind: ServiceAccount, name: fission-storagesvc, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fission-recorder
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-recorder}
subjects:
  - {kind: ServiceAccount, name: fission-recorder, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fission-timer
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-timer}
subjects:
  - {kind: ServiceAccount, name: fission-timer, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fission-kubewatcher
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-kubewatcher}
subjects:
  - {kind: ServiceAccount, name: fission-kubewatcher, namespace: "fission"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-developer-objects
  labels:
    app.kubernetes.io/part-of: fission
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
    - expression: request.namespace != "fission" && !request.namespace.startsWith("kube-")
      reason: Forbidden
      message: fission-developer may write no Secret or ConfigMap in a namespace of the control plane
    - expression: >-
        variables.versions.all(o, !(o.metadata.name in ["kube-root-ca.crt"]) &&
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-sign-in
  labels:
    app.kubernetes.io/part-of: fission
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-developer-objects
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-developer-objects
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-sign-in
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-sign-in
  validationActions: [Deny]
---
# For a tenant's people: bind it to them with a RoleBinding in their namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-developer
  labels:
    app.kubernetes.io/part-of: fission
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fission-master-key
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [fission-internal-auth]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fission-master-key
  namespace: "fission"
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fission-master-key}
subjects:
  - {kind: ServiceAccount, name: fission-executor, namespace: "fission"}
  - {kind: ServiceAccount, name: fission-router, namespace: "fission"}
  - {kind: ServiceAccount, name: fission-buildermgr, namespace: "fission"}
  - {kind: ServiceAccount, name: fission-storagesvc, namespace: "fission"}
  - {kind: ServiceAccount, name: fission-recorder, namespace: "fission"}
  - {kind: ServiceAccount, name: fission-timer, namespace: "fission"}
  - {kind: ServiceAccount, name: fission-kubewatcher, namespace: "fission"}
  - {kind: ServiceAccount, name: fission-console, namespace: "fission"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-leases
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["coordination.k8s.io"]
        apiVersions: ["*"]
        resources: [leases]
        operations: [CREATE]
  matchConditions:
    - name: roles
      expression: >-
        ["buildermgr","canaryconfig","executor","kafka","keda","kubewatcher","recorder","router","storagesvc","timer"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
  validations:
    - expression: >-
        object.metadata.name == {"buildermgr":"fission-mt-buildermgr","canaryconfig":"fission-canaryconfig","executor":"fission-mt-executor","kafka":"fission-mqtrigger","keda":"fission-mqt-keda-scaler","kubewatcher":"fission-mt-kubewatcher","recorder":"fission-mt-recorder","router":"fission-mt-router","storagesvc":"fission-mt-storagesvc","timer":"fission-mt-timer"}[variables.role] ||
        variables.role in ["timer", "kubewatcher"] && object.metadata.name == "fission-mt-" + variables.role + "-checkpoint"
      reason: Forbidden
      message: a role may create no Lease but its own
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-events
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [events]
        operations: [CREATE]
  matchConditions:
    - name: roles
      expression: >-
        ["executor"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
  validations:
    - expression: >-
        object.involvedObject.?kind.orValue("") == "Namespace" && object.involvedObject.?name.orValue("") == request.namespace &&
        object.?reason.orValue("").startsWith("Tenant") ||
        object.involvedObject.?kind.orValue("") == "Function" && object.?reason.orValue("") == "OutOfMemory" &&
        (request.namespace in ["default"] || namespaceObject.metadata.?labels[?"fission.io/managed"].orValue("") == "true" && request.namespace != "fission" && !request.namespace.startsWith("kube-"))
      reason: Forbidden
      message: the executor may record only what becomes of a tenant, and that a tenant's Function ran out of memory
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-network-probe
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [CREATE]
  matchConditions:
    - name: roles
      expression: >-
        ["executor"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
    - name: other
      expression: >-
        !(variables.role == "executor" && request.namespace == "fission" && request.resource.resource == "pods" && request.operation != "UPDATE" && (request.operation == "DELETE" ? oldObject : object).metadata.name in ["fission-network-probe-server", "fission-network-probe-client"])
  validations:
    # The kubelet would run a hook's or a probe's command, and a port can be one of the node's.
    - expression: >-
        variables.other || size(object.spec.containers) == 1 && !has(object.spec.initContainers) && object.spec.containers.all(c,
        c.image == "registry.invalid/fission-mt/fetcher:v0.2.0" &&
        c.?command.orValue([]) == ["/fission-agent", "network-probe"] &&
        !has(c.lifecycle) && !has(c.startupProbe) && !has(c.readinessProbe) && !has(c.livenessProbe) && !has(c.ports))
      reason: Forbidden
      message: a pod of the network probe may run nothing but that command of the agent's image
    # The install namespace holds the master key. Some platforms add plain variables to every pod.
    - expression: >-
        variables.other || object.spec.?serviceAccountName.orValue("") in ["", "default"] &&
        !object.spec.?automountServiceAccountToken.orValue(true) && !has(object.spec.volumes) && !has(object.spec.resourceClaims) &&
        object.spec.containers.all(c, !has(c.envFrom) && c.?env.orValue([]).all(v, !has(v.valueFrom) || has(v.valueFrom.fieldRef)))
      reason: Forbidden
      message: a pod of the network probe may have no account, token or volume, and no variable from another object
    - expression: >-
        variables.other || object.metadata.?labels[?"fission.io/network-probe"].orValue("") == "true" &&
        !object.metadata.labels.exists(key, key in ["svc", "application", "app.kubernetes.io/part-of", "executorType", "owner"])
      reason: Forbidden
      message: a pod of the network probe must have its own label, and none by which Fission's Services and policies select
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-route-claims
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [configmaps]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: roles
      expression: >-
        ["router"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
  validations:
    - expression: object.metadata.name.startsWith("fission-route-claims-")
      reason: Forbidden
      message: the router may write no ConfigMap but the records of route claims
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-routes
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["gateway.networking.k8s.io"]
        apiVersions: ["*"]
        resources: [httproutes]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: ["networking.k8s.io"]
        apiVersions: ["*"]
        resources: [ingresses]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: roles
      expression: >-
        ["router"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
    - name: deleting
      expression: request.operation == "DELETE"
  validations:
    - expression: >-
        [oldObject, object].all(o, o == null ||
        o.metadata.?labels[?"triggerName"].hasValue() || o.metadata.?annotations[?"fission.io/trigger"].hasValue())
      reason: Forbidden
      message: the router may make, change or delete only the routes of triggers
    - expression: >-
        variables.deleting || !has(object.spec.defaultBackend) && object.spec.?rules.orValue([]).all(rule,
        rule.?http.?paths.orValue([]).all(path, path.backend.?service.?name.orValue("") == "router") &&
        size(rule.?filters.orValue([])) == 0 && rule.?backendRefs.orValue([]).all(backend,
        backend.name == "router" && backend.?kind.orValue("Service") == "Service" &&
        !("namespace" in backend) && size(backend.?filters.orValue([])) == 0))
      reason: Forbidden
      message: a route may lead only to the Service router
    # An Ingress controller can read Secrets everywhere. Snippets run inside it, and a slash can name another namespace.
    - expression: >-
        variables.deleting || object.metadata.?annotations.orValue({}).all(key,
        !key.contains("snippet") && !(key.contains("secret") && object.metadata.annotations[key].contains("/") &&
        !object.metadata.annotations[key].matches("^fission/[^/]+$")))
      reason: Forbidden
      message: a route's annotations may hold no snippet, and name no Secret of another namespace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-leases
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-leases
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-events
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-events
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-network-probe
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-network-probe
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-route-claims
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-route-claims
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-routes
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-routes
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-tenant-objects
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [secrets, serviceaccounts, resourcequotas, limitranges]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: ["networking.k8s.io"]
        apiVersions: ["*"]
        resources: [networkpolicies]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: roles
      expression: >-
        ["executor"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
    - name: kind
      expression: request.resource.resource
    - name: names
      expression: >-
        {"secrets": ["fission-internal-auth-keys"], "serviceaccounts": ["fission-fetcher", "fission-builder"],
        "resourcequotas": ["fission-tenant"], "limitranges": ["fission-tenant"],
        "networkpolicies": ["fission-tenant-functions", "fission-tenant-builders"]}[variables.kind]
    - name: deleting
      expression: request.operation == "DELETE"
  validations:
    - expression: >-
        variables.deleting || request.namespace in ["default"] || namespaceObject.metadata.?labels[?"fission.io/managed"].orValue("") == "true" && request.namespace != "fission" && !request.namespace.startsWith("kube-")
      reason: Forbidden
      message: the executor may write only in a tenant's namespace
    # What has lost its label is known by its name, but an account may be one that a platform made.
    - expression: >-
        request.operation == "CREATE" || oldObject.metadata.?labels[?"fission.io/provisioned"].orValue("") == "true" ||
        variables.kind != "serviceaccounts" && oldObject.metadata.name in variables.names
      reason: Forbidden
      message: the executor may change or delete only what it provisioned
    - expression: >-
        variables.deleting || object.metadata.name in variables.names &&
        object.metadata.?labels[?"fission.io/provisioned"].orValue("") == "true"
      reason: Forbidden
      message: what the executor provisions must have its fixed name and the label fission.io/provisioned=true
    # Kubernetes would fill one of type service-account-token with the token of any account.
    - expression: variables.deleting || variables.kind != "secrets" || object.type == "Opaque"
      reason: Forbidden
      message: the executor's Secret must be of type Opaque
    - expression: >-
        variables.deleting || variables.kind != "networkpolicies" ||
        object.spec.podSelector.?matchLabels[?"owner"].orValue("") == "buildermgr" ||
        object.spec.podSelector.?matchExpressions.orValue([]).exists(e, e.key == "executorType" && e.operator == "In")
      reason: Forbidden
      message: the executor's NetworkPolicies may select only Fission's pods
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-tenant-workloads
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods, services]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: ["apps"]
        apiVersions: ["*"]
        resources: [deployments, replicasets]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: ["autoscaling"]
        apiVersions: ["*"]
        resources: [horizontalpodautoscalers]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: roles
      expression: >-
        ["executor","buildermgr"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
    - name: kind
      expression: request.resource.resource
    - name: deleting
      expression: request.operation == "DELETE"
    # The policy fission-network-probe confines these.
    - name: probe
      expression: >-
        variables.role == "executor" && request.namespace == "fission" && request.resource.resource == "pods" && request.operation != "UPDATE" && (request.operation == "DELETE" ? oldObject : object).metadata.name in ["fission-network-probe-server", "fission-network-probe-client"]
    # A pod is known by the labels that the NetworkPolicies select. What has lost its labels is known by its pods.
    - name: ours
      expression: >-
        [oldObject, object].filter(o, o != null).all(o,
        (variables.kind == "deployments" ? [o.spec.template.metadata.?labels.orValue({})] :
        [o.metadata.?labels.orValue({}), variables.kind == "services" ? o.spec.?selector.orValue({}) : {}]).exists(labels,
        labels[?"owner"].orValue("") == "buildermgr" ||
        variables.role == "executor" && labels[?"executorType"].orValue("") in ["poolmgr", "newdeploy", "container"]) ||
        request.operation == "UPDATE" && variables.kind == "horizontalpodautoscalers" && o == oldObject)
  validations:
    - expression: >-
        variables.deleting || variables.probe || request.namespace in ["default"] || namespaceObject.metadata.?labels[?"fission.io/managed"].orValue("") == "true" && request.namespace != "fission" && !request.namespace.startsWith("kube-")
      reason: Forbidden
      message: workloads may be written only in a tenant's namespace
    - expression: >-
        variables.probe || variables.ours || variables.deleting &&
        oldObject.metadata.?labels.orValue({}).exists(key, key == "executorType" &&
        (variables.role == "executor" || variables.kind == "pods" && dyn(namespaceObject).?status.?phase.orValue("") == "Terminating") ||
        key == "owner" && oldObject.metadata.labels[key] == "buildermgr")
      reason: Forbidden
      message: only workloads with Fission's labels may be made, changed or deleted
    # A new image would run under the pod's account.
    - expression: variables.kind != "pods" || request.operation != "UPDATE" || object.spec == oldObject.spec
      reason: Forbidden
      message: the spec of a pod may not be changed
    # An external address would draw in the traffic of the whole cluster for that address.
    - expression: >-
        variables.deleting || variables.kind != "services" || object.spec.type == "ClusterIP" &&
        object.spec.?externalIPs.orValue([]).all(ip, oldObject != null && ip in oldObject.spec.?externalIPs.orValue([]))
      reason: Forbidden
      message: a Service must be of type ClusterIP, without externalIPs
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-tenant-pods
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [CREATE]
      - apiGroups: ["apps"]
        apiVersions: ["*"]
        resources: [deployments]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: roles
      expression: >-
        ["executor","buildermgr","keda"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
    - name: pod
      expression: 'request.resource.resource == "pods" ? object.spec : object.spec.template.spec'
    - name: account
      expression: variables.pod.?serviceAccountName.orValue("")
    - name: volumes
      expression: variables.pod.?volumes.orValue([])
  validations:
    # Container functions and KEDA's connectors run as `default`.
    - expression: >-
        variables.account in ["", "default", {"executor": "fission-fetcher", "buildermgr": "fission-builder", "keda": "default"}[variables.role]]
      reason: Forbidden
      message: a pod must run under Fission's ServiceAccount, or under default
    # KEDA's connectors mount a token. Fission's accounts have no rights, so the operator's pod spec or a webhook may project
    # one of theirs, as for a cloud's workload identity or a mesh.
    - expression: >-
        variables.role == "keda" ||
        !variables.pod.?automountServiceAccountToken.orValue(true) && (variables.account.startsWith("fission-") ||
        variables.volumes.all(v, v.?projected.?sources.orValue([]).all(s, !has(s.serviceAccountToken) && !has(s.podCertificate))))
      reason: Forbidden
      message: a pod must run without its token
    # Upstream's fetcher cannot work without rights. An executor from before an upgrade, while it still leads, must not
    # replace working pods by such ones.
    - expression: >-
        !variables.account.startsWith("fission-") || oldObject != null && object.spec.template == oldObject.spec.template ||
        variables.pod.containers.exists(c, c.name == "fetcher" && "/fission-agent" in c.?command.orValue([]))
      reason: Forbidden
      message: a pod under Fission's ServiceAccount must have the agent
    # A node holds the Secrets of all its pods. A service mesh injects a container with the last two capabilities.
    - expression: >-
        !variables.pod.?hostNetwork.orValue(false) && !variables.pod.?hostPID.orValue(false) && !variables.pod.?hostIPC.orValue(false) &&
        variables.volumes.all(v, !has(v.hostPath) && !has(v.gitRepo)) &&
        [variables.pod.containers, variables.pod.?initContainers.orValue([])].all(containers, containers.all(c,
        !c.?securityContext.?privileged.orValue(false) &&
        c.?securityContext.?capabilities.?add.orValue([]).all(name, name in ["NET_BIND_SERVICE", "NET_ADMIN", "NET_RAW"])))
      reason: Forbidden
      message: a pod may have no access to its node
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-tenant-specs
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["fission.io"]
        apiVersions: ["*"]
        resources: [functions, packages]
        operations: [UPDATE]
  matchConditions:
    - name: roles
      expression: >-
        ["executor","buildermgr"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
  validations:
    - expression: >-
        request.namespace in ["default"] || namespaceObject.metadata.?labels[?"fission.io/managed"].orValue("") == "true" && request.namespace != "fission" && !request.namespace.startsWith("kube-")
      reason: Forbidden
      message: Functions and Packages may be written only in a tenant's namespace
    - expression: variables.role != "executor" || object.?spec == oldObject.?spec
      reason: Forbidden
      message: the executor may not change a Function's spec
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-tenant-objects
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-tenant-objects
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-tenant-workloads
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-tenant-workloads
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-tenant-pods
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-tenant-pods
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-tenant-specs
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-tenant-specs
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-tenant-bindings
  labels:
    app.kubernetes.io/part-of: fission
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
      expression: request.userInfo.username == "system:serviceaccount:fission:fission-executor"
  variables:
    - name: names
      expression: >-
        ["buildermgr","cleanup","console","executor","kubewatcher","recorder","router","timer"].map(account, "fission-tenant-" + account)
    - name: account
      expression: object.metadata.name.replace("fission-tenant-", "", 1)
    - name: inTenant
      expression: >-
        request.namespace in ["default"] || namespaceObject.metadata.?labels[?"fission.io/managed"].orValue("") == "true" && request.namespace != "fission" && !request.namespace.startsWith("kube-")
  validations:
    - expression: >-
        request.operation == "CREATE" || oldObject.metadata.name in variables.names ||
        oldObject.metadata.?labels[?"fission.io/provisioned"].orValue("") == "true"
      reason: Forbidden
      message: the executor may change or delete only its own RoleBindings
    # The executor's condition stays on a former tenant until its removal is complete.
    - expression: >-
        request.operation == "DELETE" || variables.inTenant || variables.account == "cleanup" &&
        dyn(namespaceObject).?status.?conditions.orValue([]).exists(c, c.type == "fission.io/executor")
      reason: Forbidden
      message: the executor may grant access only in a tenant's namespace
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
        subject.?namespace.orValue("") == "fission")
      reason: Forbidden
      message: the one subject of the RoleBinding fission-tenant-<account> must be Fission's ServiceAccount fission-<account>
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-namespace-conditions
  labels:
    app.kubernetes.io/part-of: fission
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
        ["executor","router","buildermgr","storagesvc","recorder","timer","kubewatcher"].exists(component,
        request.userInfo.username == "system:serviceaccount:fission:fission-" + component)
  variables:
    - name: component
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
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
        object.metadata.name in ["default"] ||
        object.metadata.?labels[?"fission.io/managed"].orValue("") == "true" &&
        object.metadata.name != "fission" && !object.metadata.name.startsWith("kube-")
      reason: Forbidden
      message: the executor may add its condition only to a tenant's namespace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-tenant-bindings
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-tenant-bindings
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-namespace-conditions
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-namespace-conditions
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-executor-removal
  labels:
    app.kubernetes.io/part-of: fission
rules:
  # Kubernetes deletes the RoleBindings of a namespace that is being deleted, and admits no new one.
  # Confined by the policies fission-pod-deletion and fission-tenant-workloads.
  - apiGroups: [""]
    resources: [pods]
    verbs: [deletecollection]
  # Confined by the policy fission-tenant-bindings.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-buildermgr-removal
  labels:
    app.kubernetes.io/part-of: fission
rules:
  # Kubernetes deletes the RoleBindings of a namespace that is being deleted, and admits no new one.
  # Confined by the policies fission-pod-deletion and fission-tenant-workloads.
  - apiGroups: [""]
    resources: [pods]
    verbs: [deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fission-executor-removal
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-executor-removal}
subjects:
  - {kind: ServiceAccount, name: fission-executor, namespace: "fission"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fission-buildermgr-removal
  labels:
    app.kubernetes.io/part-of: fission
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-buildermgr-removal}
subjects:
  - {kind: ServiceAccount, name: fission-buildermgr, namespace: "fission"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-pod-deletion
  labels:
    app.kubernetes.io/part-of: fission
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [pods]
        operations: [DELETE]
  matchConditions:
    - name: roles
      expression: >-
        ["executor","buildermgr"].exists(role, request.userInfo.username == "system:serviceaccount:fission:fission-" + role)
  variables:
    - name: role
      expression: request.userInfo.username.replace("system:serviceaccount:fission:fission-", "", 1)
  validations:
    # The verb `delete` comes only from the role's RoleBinding in the namespace.
    - expression: >-
        dyn(namespaceObject).?status.?phase.orValue("") == "Terminating" ||
        variables.role == "executor" && dyn(namespaceObject).?status.?conditions.orValue([]).exists(c, c.type == "fission.io/executor") ||
        authorizer.group("").resource("pods").namespace(request.namespace).name(oldObject.metadata.name).check("delete").allowed()
      reason: Forbidden
      message: pods may be deleted only in a namespace that is being deleted, or that is or just was a tenant
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-pod-deletion
  labels:
    app.kubernetes.io/part-of: fission
spec:
  policyName: fission-pod-deletion
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-buildermgr-tenant-workload
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: ["fission.io"]
    resources: [environments]
    verbs: [get, list, watch]
  - apiGroups: ["fission.io"]
    resources: [packages]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: ["fission.io"]
    resources: [packages/status]
    verbs: [patch]
  - apiGroups: ["fission.io"]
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
  - apiGroups: ["apps"]
    resources: [deployments]
    verbs: [list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-cleanup-tenant-workload
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, deletecollection]
  - apiGroups: ["apps"]
    resources: [deployments, replicasets]
    verbs: [list, deletecollection]
  - apiGroups: ["autoscaling"]
    resources: [horizontalpodautoscalers]
    verbs: [list, deletecollection]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, delete]
  - apiGroups: [""]
    resources: [serviceaccounts, secrets, resourcequotas, limitranges]
    verbs: [deletecollection]
  - apiGroups: ["networking.k8s.io"]
    resources: [networkpolicies]
    verbs: [deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-console-tenant-workload
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: ["fission.io"]
    resources: [functions, packages, httptriggers, timetriggers]
    verbs: [get, list, create, patch, delete]
  - apiGroups: ["fission.io"]
    resources: [functions, httptriggers]
    verbs: [watch]
  - apiGroups: ["fission.io"]
    resources: [environments]
    verbs: [list, create, update, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update]
  - apiGroups: ["authorization.k8s.io"]
    resources: [localsubjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-executor-tenant-workload
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: ["fission.io"]
    resources: [functions, environments, packages]
    verbs: [get, list, watch]
  - apiGroups: ["fission.io"]
    resources: [functions, functions/status, environments/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete, deletecollection]
  - apiGroups: ["apps"]
    resources: [deployments]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: ["apps"]
    resources: [replicasets]
    verbs: [list, watch, deletecollection]
  - apiGroups: ["autoscaling"]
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
  - apiGroups: ["networking.k8s.io"]
    resources: [networkpolicies]
    verbs: [get, create, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-kubewatcher-tenant-workload
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: ["fission.io"]
    resources: [kuberneteswatchtriggers]
    verbs: [list, watch]
  - apiGroups: ["fission.io"]
    resources: [kuberneteswatchtriggers/status]
    verbs: [patch]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    verbs: [create]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    resourceNames: [fission-mt-kubewatcher-checkpoint]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [pods, services, replicationcontrollers]
    verbs: [list, watch]
  - apiGroups: ["batch"]
    resources: [jobs]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-recorder-tenant-workload
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-router-tenant-workload
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: ["fission.io"]
    resources: [httptriggers, functions]
    verbs: [list, watch]
  - apiGroups: ["fission.io"]
    resources: [httptriggers/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-timer-tenant-workload
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: ["fission.io"]
    resources: [timetriggers]
    verbs: [list, watch]
  - apiGroups: ["fission.io"]
    resources: [timetriggers/status]
    verbs: [patch]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    verbs: [create]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    resourceNames: [fission-mt-timer-checkpoint]
    verbs: [get, update]
