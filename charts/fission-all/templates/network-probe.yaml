{{- /*
What the executor needs to find out whether the cluster enforces NetworkPolicies; see pkg/executor/internal/enforcement.
The pods have none of the labels by which Services, policies and the CLI find Fission's.
*/ -}}
{{- $selector := dict "fission.io/network-probe" "true" }}
{{- $executor := include "fission.podSpec" (dict "root" . "values" .Values.executor "role" (include "fission.executor" . | fromYaml)) | fromYaml -}}
# The executor makes its two pods from this, which also owns them and their result.
apiVersion: v1
kind: PodTemplate
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-network-probe") | nindent 2 }}
template:
  metadata:
    # A service mesh would answer in the server's place.
    labels: {{- toYaml $selector | nindent 6 }}
      sidecar.istio.io/inject: "false"
      istio.io/dataplane-mode: none
      kuma.io/sidecar-injection: disabled
    annotations:
      linkerd.io/inject: disabled
      consul.hashicorp.com/connect-inject: "false"
      cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
  spec:
    {{- pick $executor "imagePullSecrets" "nodeSelector" "tolerations" "securityContext" | toYaml | nindent 4 }}
    {{- with $executor.affinity.nodeAffinity }}
    affinity: {nodeAffinity: {{ toJson . }}}
    {{- end }}
    serviceAccountName: default
    automountServiceAccountToken: false
    enableServiceLinks: false
    restartPolicy: Never
    terminationGracePeriodSeconds: 1
    containers:
      - name: probe
        image: {{ include "fission.image" (dict "root" . "values" .Values.fetcher) | quote }}
        imagePullPolicy: {{ .Values.pullPolicy }}
        command: [/fission-agent, network-probe]
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {cpu: 200m, memory: 64Mi}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
---
# The server also listens on 8471, which this leaves closed. It is there with networkPolicy.enabled=false too, since
# tenants have policies of their own.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-network-probe") | nindent 2 }}
spec:
  podSelector: {matchLabels: {{ toJson $selector }}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {matchLabels: {{ toJson $selector }}}}]
      ports: [{protocol: TCP, port: 8470}]
  egress:
    - to: [{podSelector: {matchLabels: {{ toJson $selector }}}}]
      ports: [{protocol: TCP, port: 8470}]
