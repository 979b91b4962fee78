{{- if .Values.apiPriority.enabled }}
{{- $subjects := list }}
{{- range append (include "fission.components" . | fromJsonArray) "console" }}
{{- $subjects = append $subjects (dict "kind" "ServiceAccount" "serviceAccount" (dict "namespace" $.Release.Namespace "name" (print "fission-" .))) }}
{{- end }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: fission
  labels: {{- include "fission.labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: {{ .Values.apiPriority.shares }}
    lendablePercent: 50
    limitResponse:
      type: Queue
      # Each role has room for a whole burst of its client.
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 100}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: fission
  labels: {{- include "fission.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: fission}
  matchingPrecedence: 1000
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects: {{ toJson $subjects }}
      resourceRules:
        - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
---
# A cold start's requests have seats of their own, which no list or write for other tenants can fill.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: fission-cold-starts
  labels: {{- include "fission.labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: {{ max 1 (div .Values.apiPriority.shares 4) }}
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 100}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: fission-cold-starts
  labels: {{- include "fission.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: fission-cold-starts}
  matchingPrecedence: 995
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {namespace: {{ .Release.Namespace | quote }}, name: fission-executor}}]
      resourceRules:
        - {verbs: [get, create, patch], apiGroups: [""], resources: [pods], namespaces: ["*"]}
---
# A leader must not lose its Lease behind its own requests. The console's Leases are its tenants' locks, and stay above.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: fission-leader-election
  labels: {{- include "fission.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 990
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects: {{ initial $subjects | toJson }}
      resourceRules:
        - {verbs: [get, create, update], apiGroups: [coordination.k8s.io], resources: [leases], namespaces: [{{ .Release.Namespace | quote }}]}
{{- end }}
