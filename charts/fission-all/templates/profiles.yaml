{{- $given := .Values.tenancy.profiles | default dict }}
{{- if hasKey $given "console" }}
{{- fail "tenancy.profiles.console is the console's: set console.quota and console.profile instead." }}
{{- end }}
{{- $profiles := set (deepCopy $given) "console" (include "fission.console.profile" . | fromYaml) }}
{{- range $name, $profile := $profiles }}
{{- include "fission.quota.check" (list $name (get ($profile | default dict) "quota" | default dict)) }}
{{- with get ($profile | default dict) "logRetention" }}
{{- $seconds := include "fission.seconds" . | int64 }}
{{- if or (lt $seconds 10) (gt $seconds (mul 2160 3600)) }}
{{- fail (printf "The profile %s: logRetention is %s, and must be from 10s to 2160h." $name .) }}
{{- end }}
{{- end }}
{{- /* An earlier release's roles, which read this during an upgrade, refuse all profiles for a field that they do not know. */}}
{{- range $field, $default := dict "logRetention" "168h" "logLinesPerSecond" "1000" "logMiBPerDay" "100" }}
{{- if eq (get ($profile | default dict) $field | toString) $default }}{{ $_ := unset $profile $field }}{{ end }}
{{- end }}
{{- end }}
{{- /* The roles take profiles without `default` for ones that were lost. */}}
{{- $_ := set $profiles "default" (get $profiles "default" | default dict) -}}
# Every role watches this, so a change takes effect with no restart.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-profiles") | nindent 2 }}
data:
  profiles.yaml: | {{- toYaml $profiles | nindent 4 }}
