{{- define "fission.kubewatcher" }}
name: kubewatcher
selector: {svc: kubewatcher}
args: [--kubewatcher]
ports: {metrics: 8080}
probes: metrics
env:
  {{- include "fission.env.component" . | indent 2 }}
  {{- include "fission.env.tracing" . | indent 2 }}
  {{- include "fission.env.routerInternal" . | indent 2 }}
{{- end }}

{{- include "fission.workload" (dict "root" . "role" "fission.kubewatcher" "values" .Values.kubewatcher) }}
