{{/* Not empty if there is a database, the chart's or the operator's, and so a recorder. */}}
{{- define "fission.records.enabled" -}}
{{- $database := .Values.database | default dict -}}
{{ if or (include "fission.console.signUp" .) $database.enabled $database.existingSecret }}true{{ end }}
{{- end }}

{{/* Not empty if the chart runs the database. */}}
{{- define "fission.database.bundled" -}}
{{ if not (get (.Values.database | default dict) "existingSecret") }}{{ include "fission.records.enabled" . }}{{ end }}
{{- end }}

{{/*
The defaults of values.yaml once more, for `helm upgrade --reuse-values`, which puts an earlier release's defaults in the
place of that file. TestReusedValuesGetTheDatabasesDefaults holds the two together.
*/}}
{{- define "fission.records.defaults" }}
database:
  image: fission-mt/postgresql
  size: 8Gi
  history: 9600h
  resources:
    requests: {cpu: 50m, memory: 256Mi}
recorder:
  replicas: 1
  resources:
    requests: {cpu: 10m, memory: 64Mi}
{{- end }}

{{/* A role's section of the values, as JSON, with those defaults. Takes a list of the root and the section's name. */}}
{{- define "fission.section" }}
{{- $section := get (include "fission.records.defaults" . | fromYaml) (last .) | default dict }}
{{- range $key, $value := get (first .).Values (last .) | default dict }}{{ $_ := set $section $key $value }}{{ end }}
{{- toJson $section }}
{{- end }}

{{/* For the roles that write or read records. */}}
{{- define "fission.env.database" }}
{{- if include "fission.records.enabled" . }}
DATABASE_URL: {secretKeyRef: {name: {{ get (.Values.database | default dict) "existingSecret" | default "fission-database" | toJson }}, key: url}}
{{- end }}
{{- end }}

{{/* The number of bytes in a quantity. */}}
{{- define "fission.bytes" }}
{{- $text := kindIs "string" . | ternary . (toJson .) }}
{{- $unit := regexFind "[a-zA-Z]*$" $text }}
{{- $factors := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- mulf (trimSuffix $unit $text) (get $factors $unit) | int64 }}
{{- end }}

{{/* The number of seconds in a Go duration. */}}
{{- define "fission.seconds" -}}
{{ toDate "2006 -0700" "1970 +0000" | mustDateModify . | unixEpoch }}
{{- end }}
