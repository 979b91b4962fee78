{{- define "fission.database" }}
{{- $database := include "fission.section" (list . "database") | fromJson }}
{{- $mebibytes := div (include "fission.bytes" $database.size) 1048576 }}
{{- if lt $mebibytes 1024 }}
{{- fail (printf "database.size is %v, and must be at least 1Gi" $database.size) }}
{{- end }}
{{- $isReady := dict "command" (list "pg_isready" "--quiet") | toJson }}
name: database
selector: {svc: database}
account: default
noToken: true
args: [-c, max_wal_size={{ div $mebibytes 16 | min 4096 }}MB]
ports: {postgresql: 5432}
services:
  - name: database
    labels: {svc: database}
    port: {name: postgresql, port: 5432, targetPort: 5432}
env:
  DATABASE_PASSWORD: {secretKeyRef: {name: fission-database, key: password}}
readsAtStart: {{ $database.password | default "" | toJson }}
containerFields:
  image: {{ include "fission.image" (dict "root" . "values" $database) | toJson }}
  command: [/entrypoint]
  # No other pod could take its clients, so it need not serve on.
  lifecycle: null
  # There is no liveness probe, since a restart would only begin a long recovery again.
  startupProbe: {exec: {{ $isReady }}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 86400}
  readinessProbe: {exec: {{ $isReady }}, periodSeconds: 10, timeoutSeconds: 10}
# Two pods must not hold the volume at once.
strategy: {type: Recreate}
volumes:
  - {name: data, mount: /var/lib/postgresql, source: {persistentVolumeClaim: {claimName: {{ $database.existingClaim | default "fission-database" | toJson }}}}}
  - {name: tmp, mount: /tmp, source: {emptyDir: {}}}
  - {name: shm, mount: /dev/shm, source: {emptyDir: {medium: Memory, sizeLimit: 256Mi}}}
{{- end }}

{{- if include "fission.database.bundled" . }}
{{- $database := include "fission.section" (list . "database") | fromJson }}
{{- include "fission.workload" (dict "root" . "role" "fission.database" "values" (set $database "replicas" 1)) }}
---
{{- /* The pod sets this password at each start, so a new install opens the claim that an earlier one left. */}}
{{- $password := include "fission.keptKey" (dict "root" . "secret" "fission-database" "key" "password" "value" $database.password) }}
apiVersion: v1
kind: Secret
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-database") | nindent 2 }}
data:
  password: {{ quote $password }}
  url: {{ printf "postgres://fission:%s@database.%s:5432/fission?sslmode=disable" (b64dec $password | urlquery) .Release.Namespace | b64enc | quote }}

{{- if not $database.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-database") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: {{ toJson $database.size }}
  {{- with $database.storageClass }}
  storageClassName: {{ eq . "-" | ternary "" . | quote }}
  {{- end }}
{{- end }}
{{- end }}
