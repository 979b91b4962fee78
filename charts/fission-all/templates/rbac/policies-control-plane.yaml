{{- /* What the components may write outside the tenants, besides their conditions. */ -}}

{{- $leases := dict "canaryconfig" "fission-canaryconfig" "kafka" "fission-mqtrigger" "keda" "fission-mqt-keda-scaler" }}
{{- range include "fission.components" . | fromJsonArray }}{{ $_ := set $leases . (print "fission-mt-" .) }}{{ end }}
{{- include "fission.policy" (dict "root" . "name" "fission-leases" "roles" (keys $leases | sortAlpha) "operations" "CREATE"
  "resources" (dict "coordination.k8s.io" "leases")) }}
  validations:
    - expression: >-
        object.metadata.name == {{ toJson $leases }}[variables.role] ||
        variables.role in {{ include "fission.triggerRoles" . }} && object.metadata.name == "fission-mt-" + variables.role + "-checkpoint"
      reason: Forbidden
      message: a role may create no Lease but its own

{{- include "fission.policy" (dict "root" . "name" "fission-events" "roles" (list "executor") "operations" "CREATE"
  "resources" (dict "" "events")) }}
  validations:
    - expression: >-
        object.involvedObject.?kind.orValue("") == "Namespace" && object.involvedObject.?name.orValue("") == request.namespace &&
        object.?reason.orValue("").startsWith("Tenant") ||
        object.involvedObject.?kind.orValue("") == "Function" && object.?reason.orValue("") == "OutOfMemory" &&
        ({{ include "fission.inTenant" . }})
      reason: Forbidden
      message: the executor may record only what becomes of a tenant, and that a tenant's Function ran out of memory

{{- include "fission.policy" (dict "root" . "name" "fission-network-probe" "roles" (list "executor") "operations" "CREATE"
  "resources" (dict "" "pods")) }}
    - name: other
      expression: >-
        !({{ include "fission.isProbePod" . }})
  validations:
    # The kubelet would run a hook's or a probe's command, and a port can be one of the node's.
    - expression: >-
        variables.other || size(object.spec.containers) == 1 && !has(object.spec.initContainers) && object.spec.containers.all(c,
        c.image == {{ include "fission.image" (dict "root" . "values" .Values.fetcher) | quote }} &&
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

{{- include "fission.policy" (dict "root" . "name" "fission-route-claims" "roles" (list "router") "operations" "CREATE, UPDATE"
  "resources" (dict "" "configmaps")) }}
  validations:
    - expression: object.metadata.name.startsWith("fission-route-claims-")
      reason: Forbidden
      message: the router may write no ConfigMap but the records of route claims

{{- include "fission.policy" (dict "root" . "name" "fission-routes" "roles" (list "router") "operations" "CREATE, UPDATE, DELETE"
  "resources" (dict "networking.k8s.io" "ingresses" "gateway.networking.k8s.io" "httproutes")) }}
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
        !object.metadata.annotations[key].matches("^{{ .Release.Namespace }}/[^/]+$")))
      reason: Forbidden
      message: a route's annotations may hold no snippet, and name no Secret of another namespace
