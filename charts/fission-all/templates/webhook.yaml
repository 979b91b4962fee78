{{- define "fission.webhook" }}
name: webhook
selector: {svc: webhook-service, application: fission-webhook}
args: [--webhookPort, 9443]
ports: {metrics: 8080, https: 9443}
probes: metrics
noToken: true
services:
  - name: webhook-service
    labels: {svc: webhook-service, application: fission-webhook}
    port: {port: 443, targetPort: 9443}
env: {{- include "fission.env.process" . | indent 2 }}
volumes:
  - name: serving-certs
    mount: /tmp/k8s-webhook-server/serving-certs
    source: {secret: {secretName: fission-webhook-certs}}
{{- end }}

{{/* One entry of a webhook configuration. Takes root, verb (validate or mutate), kind and ca. */}}
{{- define "fission.webhook.entry" }}
- name: {{ substr 0 1 .verb }}{{ .kind }}.fission.io
  admissionReviewVersions: [v1]
  sideEffects: None
  {{- /* The timer checks each schedule again, so a TimeTrigger need not wait for the webhook. */}}
  failurePolicy: {{ eq .kind "timetrigger" | ternary "Ignore" "Fail" }}
  clientConfig:
    service:
      name: webhook-service
      namespace: {{ .root.Release.Namespace | quote }}
      path: /{{ .verb }}-fission-io-v1-{{ .kind }}
    {{- with .ca }}
    caBundle: {{ . | quote }}
    {{- end }}
  rules:
    - apiGroups: [fission.io]
      apiVersions: [v1]
      resources: [{{ .kind }}s]
      operations: [CREATE, UPDATE]
  # A finalizer can be released, and so a namespace deleted, while the webhook is down.
  matchConditions:
    - name: spec-changes
      expression: request.operation == "CREATE" || object.?spec != oldObject.?spec
{{- end }}

{{- include "fission.workload" (dict "root" . "role" "fission.webhook" "values" .Values.webhook) }}

{{- $host := printf "webhook-service.%s.svc" .Release.Namespace }}
{{- $ca := "" }}
{{- if .Values.webhook.certManager.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-selfsigned-issuer") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-webhook-cert") | nindent 2 }}
spec:
  secretName: fission-webhook-certs
  dnsNames: [{{ $host }}]
  issuerRef: {name: fission-selfsigned-issuer}
{{- else }}
{{- $certificate := include "fission.webhook.certificate" (dict "root" . "host" $host) | fromJson }}
{{- $ca = get $certificate.data "ca.crt" }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-webhook-certs") | nindent 2 }}
  {{- with $certificate.renewAfter }}
  annotations:
    fission.io/renew-after: {{ . | quote }}
  {{- end }}
data: {{- toYaml $certificate.data | nindent 2 }}
{{- end }}

{{- range $type, $hooks := dict
  "Mutating" (dict "verb" "mutate" "kinds" (list "package"))
  "Validating" (dict "verb" "validate" "kinds" (list "environment" "function" "kuberneteswatchtrigger" "messagequeuetrigger" "package" "timetrigger")) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $type }}WebhookConfiguration
metadata:
  name: fission-{{ lower $type }}-webhooks
  labels: {{- include "fission.labels" $ | nindent 4 }}
  {{- if not $ca }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/fission-webhook-cert
  {{- end }}
webhooks:
  {{- range $hooks.kinds }}
  {{- include "fission.webhook.entry" (dict "root" $ "verb" $hooks.verb "kind" . "ca" $ca) | trim | nindent 2 }}
  {{- end }}
{{- end }}
