# Generated from charts/fission-all by hack/generate-rbac.sh. Do not edit; see doc/install.md.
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
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # Confined by the policy fission-tenant-bindings.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [bind]
    resourceNames:
      - fission-builder-tenant-workload
      - fission-buildermgr-tenant-workload
      - fission-executor-tenant-workload
      - fission-fetcher-tenant-workload
      - fission-kubewatcher-tenant-workload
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
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [get, list, watch, create, update, patch, delete]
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
    resources: [pods, events]
    verbs: [get, list, watch]
  # The CLI looks up the Secrets and ConfigMaps that a function names. A function could read them anyway.
  - apiGroups: [""]
    resources: [pods/log, namespaces, secrets, configmaps]
    verbs: [get]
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
        ["builder","buildermgr","executor","fetcher","kubewatcher","router","timer"].map(account, "fission-tenant-" + account)
    - name: account
      expression: object.metadata.name.replace("fission-tenant-", "", 1)
    - name: inTenant
      expression: >-
        request.namespace in ["default"] ||
        namespaceObject.metadata.?labels[?"fission.io/managed"].orValue("") == "true" &&
        request.namespace != "fission" && !request.namespace.startsWith("kube-")
  validations:
    - expression: >-
        request.operation == "CREATE" || oldObject.metadata.name in variables.names ||
        oldObject.metadata.?labels[?"fission.io/provisioned"].orValue("") == "true"
      reason: Forbidden
      message: the executor may change or delete only its own RoleBindings
    - expression: request.operation == "DELETE" || variables.inTenant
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
        object.subjects.all(subject, subject.kind == "ServiceAccount" && subject.name == "fission-" + variables.account &&
        subject.?namespace.orValue("") == (variables.account in ["fetcher", "builder"] ? request.namespace : "fission"))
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
        ["executor", "router", "buildermgr", "storagesvc", "timer", "kubewatcher"].exists(component,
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
  name: fission-builder-tenant-workload
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: ["fission.io"]
    resources: [packages]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets, configmaps, serviceaccounts]
    verbs: [get]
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
    resources: [pods, serviceaccounts]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch, create, update, delete]
  - apiGroups: ["apps"]
    resources: [deployments]
    verbs: [list, watch, create, update, delete]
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
    verbs: [get, list, watch, create, update, delete, deletecollection]
  - apiGroups: [""]
    resources: [services, serviceaccounts, secrets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fission-fetcher-tenant-workload
  labels:
    app.kubernetes.io/part-of: fission
rules:
  - apiGroups: ["fission.io"]
    resources: [packages]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets, configmaps, serviceaccounts]
    verbs: [get]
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
