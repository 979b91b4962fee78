{{- if .Values.grafana.dashboards.enable }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "fission.monitoring.metadata" (dict "root" . "name" "fission-dashboard" "namespace" .Values.grafana.namespace "labels" (dict "grafana_dashboard" "1")) | nindent 2 }}
data:
  fission-mt.json: | {{- .Files.Get "dashboards/fission.json" | nindent 4 }}
{{- end }}
