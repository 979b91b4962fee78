{{/* The metadata of an object that the monitoring stack looks for. Takes root, name, namespace and labels. */}}
{{- define "fission.monitoring.metadata" -}}
name: {{ .name }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
labels: {{- merge (dict) (.labels | default dict) (include "fission.labels" .root | fromYaml) | toYaml | nindent 2 }}
{{- end }}
