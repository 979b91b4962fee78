{{- define "fission.kafka" }}
{{- $tls := .Values.kafka.authentication.tls }}
name: mqtrigger-kafka
container: mqtrigger
account: fission-kafka
selector: {svc: mqtrigger, messagequeue: kafka}
args: [--mqt]
ports: {metrics: 8080}
env:
  {{- include "fission.env.cluster" . | indent 2 }}
  {{- include "fission.env.masterKey" . | indent 2 }}
  {{- include "fission.env.tracing" . | indent 2 }}
  {{- include "fission.env.routerInternal" . | indent 2 }}
  LEADER_ELECTION_ENABLED: true
  MESSAGE_QUEUE_TYPE: kafka
  MESSAGE_QUEUE_URL: {{ required "kafka.enabled needs kafka.brokers" .Values.kafka.brokers | toJson }}
  MESSAGE_QUEUE_KAFKA_VERSION: {{ toJson .Values.kafka.version }}
{{- if $tls.enabled }}
  TLS_ENABLED: true
  INSECURE_SKIP_VERIFY: {{ $tls.insecureSkipVerify }}
  MESSAGE_QUEUE_SECRETS: /etc/fission/secrets
readsAtStart: {{ toJson $tls }}
volumes:
  - {name: kafka-secrets, mount: /etc/fission/secrets, source: {secret: {secretName: mqtrigger-kafka-secrets}}}
{{- end }}
{{- end }}

{{- define "fission.kafka.rules" }}
- {apiGroups: [fission.io], resources: [functions], verbs: [list]}
- {apiGroups: [fission.io], resources: [messagequeuetriggers], verbs: [get, list, watch]}
- {apiGroups: [fission.io], resources: [messagequeuetriggers/status], verbs: [update]}
{{- end }}

{{- if .Values.kafka.enabled }}
{{- include "fission.upstreamAccess" (dict "root" . "value" "kafka" "account" "fission-kafka" "lease" "fission-mqtrigger" "rules" (include "fission.kafka.rules" .)) }}
{{- include "fission.workload" (dict "root" . "role" "fission.kafka" "values" .Values.kafka) }}
{{- if .Values.kafka.authentication.tls.enabled }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "fission.metadata" (dict "root" . "name" "mqtrigger-kafka-secrets") | nindent 2 }}
data:
  {{- range list "caCert" "userCert" "userKey" }}
  {{- $value := get $.Values.kafka.authentication.tls . | default "" }}
  {{- $pem := contains "-----BEGIN" $value | ternary $value ($.Files.Get $value) }}
  {{ . }}: {{ required (printf "kafka.authentication.tls.%s is neither PEM text nor a file in the chart" .) $pem | b64enc | quote }}
  {{- end }}
{{- end }}
{{- end }}
