{{- define "fission.executor" }}
name: executor
selector: {svc: executor}
args: [--executorPort, 8888]
ports: {metrics: 8080, http: 8888}
probes: metrics
services:
  - name: executor
    labels: {svc: executor}
    port: {port: 80, targetPort: 8888}
env:
  {{- include "fission.env.component" . | indent 2 }}
  {{- include "fission.env.pods" . | indent 2 }}
  RUNTIME_IMAGE_PULL_POLICY: {{ .Values.pullPolicy }}
  FISSION_COMPONENTS: {{ without (include "fission.components" . | fromJsonArray) "executor" | join "," }}
  FISSION_CONSOLE_IN_ALL_TENANTS: {{ not (empty (include "fission.console.kubernetes" .)) }}
  FISSION_POD_RANGES: {{ join "," .Values.networkPolicy.podRanges | toJson }}
  FISSION_DNS_RANGES: {{ join "," .Values.networkPolicy.dnsRanges | toJson }}
  FISSION_BUILDER_EGRESS_RANGES: {{ join "," .Values.networkPolicy.builderRanges | toJson }}
  FISSION_BUILDER_EGRESS_NAMESPACES: {{ join "," .Values.networkPolicy.builderNamespaces | toJson }}
{{- include "fission.podSpecPatch.mount" (dict "kind" "runtime" "values" .Values.runtimePodSpec) }}
{{- end }}

{{- include "fission.workload" (dict "root" . "role" "fission.executor" "values" .Values.executor) }}
