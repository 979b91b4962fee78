{{- /* What the components may write in a tenant, besides RoleBindings. */ -}}

{{- include "fission.policy" (dict "root" . "name" "fission-tenant-objects" "roles" (list "executor") "operations" "CREATE, UPDATE, DELETE"
  "resources" (dict "" "secrets, serviceaccounts, resourcequotas, limitranges" "networking.k8s.io" "networkpolicies")) }}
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
        variables.deleting || {{ include "fission.inTenant" . }}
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

{{- include "fission.policy" (dict "root" . "name" "fission-tenant-workloads" "roles" (list "executor" "buildermgr") "operations" "CREATE, UPDATE, DELETE"
  "resources" (dict "" "pods, services" "apps" "deployments, replicasets" "autoscaling" "horizontalpodautoscalers")) }}
    - name: kind
      expression: request.resource.resource
    - name: deleting
      expression: request.operation == "DELETE"
    # The policy fission-network-probe confines these.
    - name: probe
      expression: >-
        {{ include "fission.isProbePod" . }}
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
        variables.deleting || variables.probe || {{ include "fission.inTenant" . }}
      reason: Forbidden
      message: workloads may be written only in a tenant's namespace
    - expression: >-
        variables.probe || variables.ours || variables.deleting &&
        oldObject.metadata.?labels.orValue({}).exists(key, key == "executorType" &&
        (variables.role == "executor" || variables.kind == "pods" && {{ include "fission.terminating" . }}) ||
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

{{- include "fission.policy" (dict "root" . "name" "fission-tenant-pods" "roles" (list "executor" "buildermgr" "keda") "operations" "CREATE, UPDATE"
  "resources" (dict "" "pods" "apps" "deployments") "operationsOf" (dict "pods" "CREATE")) }}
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

{{- include "fission.policy" (dict "root" . "name" "fission-tenant-specs" "roles" (list "executor" "buildermgr") "operations" "UPDATE"
  "resources" (dict "fission.io" "functions, packages")) }}
  validations:
    - expression: >-
        {{ include "fission.inTenant" . }}
      reason: Forbidden
      message: Functions and Packages may be written only in a tenant's namespace
    - expression: variables.role != "executor" || object.?spec == oldObject.?spec
      reason: Forbidden
      message: the executor may not change a Function's spec
