{{- define "fission.recorder" }}
{{- $database := include "fission.section" (list . "database") | fromJson }}
{{- $webhook := get (.Values.recorder | default dict) "usageWebhook" | default dict }}
{{- $logSpace := $database.logSpace | default "100Gi" }}
{{- if include "fission.database.bundled" . }}
{{- $size := include "fission.bytes" $database.size | int64 }}
{{- $logSpace = $database.logSpace | default (div $size 2) }}
{{- if ge (include "fission.bytes" $logSpace | int64) $size }}
{{- fail (printf "database.logSpace must be less than database.size, which is %v" $database.size) }}
{{- end }}
{{- end }}
{{- if lt (include "fission.seconds" $database.history | int64) (mul 1488 3600) }}
{{- fail (printf "database.history is %s, and must be at least 1488h, so that last month can be billed" $database.history) }}
{{- end }}
name: recorder
selector: {svc: recorder}
args: [--recorder]
ports: {metrics: 8080}
probes: metrics
env:
  {{- include "fission.env.component" . | indent 2 }}
  {{- include "fission.env.database" . | indent 2 }}
  RECORDS_LOG_SPACE: {{ kindIs "string" $logSpace | ternary $logSpace (int64 $logSpace) | quote }}
  RECORDS_HISTORY: {{ toJson $database.history }}
{{- with $webhook.url }}
  {{- if eq (empty $webhook.secret) (empty $webhook.existingSecret) }}
  {{- fail "recorder.usageWebhook.url needs either recorder.usageWebhook.secret or recorder.usageWebhook.existingSecret, to sign with" }}
  {{- end }}
  USAGE_WEBHOOK_URL: {{ toJson . }}
  USAGE_WEBHOOK_SECRET: {secretKeyRef: {name: {{ $webhook.existingSecret | default "fission-usage-webhook" | toJson }}, key: secret}}
  USAGE_WEBHOOK_INTERVAL: {{ $webhook.interval | default "5m" | toJson }}
readsAtStart: {{ $webhook.secret | default "" | toJson }}
{{- end }}
{{- end }}

{{- $recorder := include "fission.section" (list . "recorder") | fromJson }}
{{- $webhook := $recorder.usageWebhook | default dict }}
{{- if include "fission.records.enabled" . }}
{{- include "fission.workload" (dict "root" . "role" "fission.recorder" "values" $recorder) }}
{{- if and $webhook.url $webhook.secret }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-usage-webhook") | nindent 2 }}
data:
  secret: {{ b64enc $webhook.secret | quote }}
{{- end }}
{{- else if $webhook.url }}
{{- fail "recorder.usageWebhook.url needs a database: set database.enabled or database.existingSecret" }}
{{- end }}
