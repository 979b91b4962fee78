{{- /* Both monitors would scrape each pod twice, and double every sum. */ -}}
{{- if .Values.serviceMonitor.enabled }}
# It has neither `svc` nor `application`, the labels by which the CLI finds Services.
apiVersion: v1
kind: Service
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-metrics") | nindent 2 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "fission.labels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{- with .Values.serviceMonitor }}
metadata: {{- include "fission.monitoring.metadata" (dict "root" $ "name" "fission" "namespace" .namespace "labels" .additionalServiceMonitorLabels) | nindent 2 }}
{{- end }}
spec:
  namespaceSelector:
    matchNames: [{{ .Release.Namespace | quote }}]
  selector:
    matchLabels: {{- include "fission.labels" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  podTargetLabels: [svc]
  endpoints:
    - port: metrics
{{- else if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{- with .Values.podMonitor }}
metadata: {{- include "fission.monitoring.metadata" (dict "root" $ "name" "fission" "namespace" .namespace "labels" .additionalPodMonitorLabels) | nindent 2 }}
{{- end }}
spec:
  namespaceSelector:
    matchNames: [{{ .Release.Namespace | quote }}]
  selector:
    matchLabels: {{- include "fission.labels" . | nindent 6 }}
  podTargetLabels: [svc]
  podMetricsEndpoints:
    - port: metrics
{{- end }}
