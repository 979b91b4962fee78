{{- define "fission.storagesvc" }}
{{- $persistence := .Values.persistence }}
{{- $s3 := and $persistence.enabled (eq $persistence.storageType "s3") }}
{{- if and (not $s3) (gt (int .Values.storagesvc.replicas) 1) }}
{{- fail "storagesvc.replicas above 1 needs persistence.storageType=s3" }}
{{- end }}
name: storagesvc
selector: {svc: storagesvc, application: fission-storage}
args: [--storageServicePort, 8000, --storageType, {{ ternary "s3" "local" $s3 }}]
ports: {metrics: 8080, http: 8000}
probes: metrics
services:
  - name: storagesvc
    labels: {svc: storagesvc, application: fission-storage}
    port: {port: 80, targetPort: 8000}
env:
  {{- include "fission.env.component" . | indent 2 }}
  {{- include "fission.env.tracing" . | indent 2 }}
  {{- include "fission.env.database" . | indent 2 }}
  STORAGE_MAX_UPLOAD_SIZE: {{ toJson .Values.storagesvc.maxUploadSize }}
  PRUNE_ENABLED: {{ .Values.storagesvc.archivePruner.enabled }}
  PRUNE_INTERVAL: {{ toJson .Values.storagesvc.archivePruner.interval }}
  PRUNE_RETENTION: {{ .Values.storagesvc.archivePruner.retention | default "168h" | toJson }}
  {{- $ownVolume := or (not $persistence.enabled) (and (not $s3) (not $persistence.existingClaim)) }}
  PRUNE_EXCLUSIVE: {{ or .Values.storagesvc.archivePruner.exclusive $ownVolume | toString | toJson }}
{{- if $s3 }}
  {{- with $persistence.s3 }}
  STORAGE_S3_BUCKET_NAME: {{ required "persistence.storageType=s3 needs persistence.s3.bucketName" .bucketName | toJson }}
  STORAGE_S3_SUB_DIR: {{ toJson .subDir }}
  STORAGE_S3_REGION: {{ toJson .region }}
  STORAGE_S3_ENDPOINT: {{ toJson .endPoint }}
  {{- if or .accessKeyId .secretAccessKey }}
  STORAGE_S3_ACCESS_KEY_ID: {secretKeyRef: {name: fission-storage-s3, key: accessKeyId}}
  STORAGE_S3_SECRET_ACCESS_KEY: {secretKeyRef: {name: fission-storage-s3, key: secretAccessKey}}
  {{- end }}
  {{- end }}
readsAtStart: {{ toJson $persistence.s3 }}
volumes:
  - {name: tmp, mount: /tmp, source: {emptyDir: {}}}
{{- else }}
# Two pods must not hold the volume at once.
strategy: {type: Recreate}
volumes:
  - {name: tmp, mount: /tmp, source: {emptyDir: {}}}
  - name: fission-storage
    mount: /fission
    {{- if $persistence.enabled }}
    source: {persistentVolumeClaim: {claimName: {{ $persistence.existingClaim | default "fission-storage-pvc" | toJson }}}}
    {{- else }}
    source: {emptyDir: {}}
    {{- end }}
{{- end }}
{{- end }}

{{- include "fission.workload" (dict "root" . "role" "fission.storagesvc" "values" .Values.storagesvc) }}

{{- with .Values.persistence }}
{{- if and .enabled (eq .storageType "local") (not .existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "fission.metadata" (dict "root" $ "name" "fission-storage-pvc") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ .accessMode }}]
  resources:
    requests:
      storage: {{ .size | quote }}
  {{- with .storageClass }}
  storageClassName: {{ eq . "-" | ternary "" . | quote }}
  {{- end }}
{{- end }}

{{- if and .enabled (eq .storageType "s3") (or .s3.accessKeyId .s3.secretAccessKey) }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "fission.metadata" (dict "root" $ "name" "fission-storage-s3") | nindent 2 }}
data:
  accessKeyId: {{ required "persistence.s3.secretAccessKey needs persistence.s3.accessKeyId" .s3.accessKeyId | b64enc | quote }}
  secretAccessKey: {{ required "persistence.s3.accessKeyId needs persistence.s3.secretAccessKey" .s3.secretAccessKey | b64enc | quote }}
{{- end }}
{{- end }}
