{{/* Not empty if anyone can sign in. */}}
{{- define "fission.console.enabled" -}}
{{ if or .Values.console.demo .Values.console.stands }}true{{ end }}
{{- end }}

{{/* An image with a tag or a digest as it is, and any other with the control plane's repository and tag. Takes a list of the root and the image. */}}
{{- define "fission.console.image" -}}
{{- $image := last . | default "" }}
{{- if or (not $image) (base $image | contains ":") }}{{ $image }}
{{- else }}{{ include "fission.image" (dict "root" (first .) "values" (dict "image" $image)) }}
{{- end }}
{{- end }}

{{/* The image and port of each language's parser. The console parses Go itself. */}}
{{- define "fission.console.parsers" }}
{{- range $name, $port := dict "python" 8001 "nodejs" 8002 "php" 8003 "ruby" 8004 }}
{{- $language := get ($.Values.console.languages | default dict) $name | default dict }}
{{- with $language.lintImage | default $language.image }}
{{ $name }}: {port: {{ $port }}, image: {{ include "fission.console.image" (list $ .) | toJson }}}
{{- end }}
{{- end }}
{{- end }}

{{/* The profile of the console's tenants. It is there while the console is off too, since they may be. */}}
{{- define "fission.console.profile" }}
{{- $resources := dict "functions" "count/functions.fission.io" "packages" "count/packages.fission.io"
  "httpTriggers" "count/httptriggers.fission.io" "timeTriggers" "count/timetriggers.fission.io" "pods" "pods"
  "cpuRequests" "requests.cpu" "cpuLimits" "limits.cpu" "memoryRequests" "requests.memory" "memoryLimits" "limits.memory" }}
{{- $quota := dict }}
{{- range $name, $limit := .Values.console.quota }}{{ $_ := set $quota (get $resources $name) $limit }}{{ end }}
{{- mergeOverwrite (dict "quota" $quota) (.Values.console.profile | default dict | deepCopy) | toYaml }}
{{- end }}
