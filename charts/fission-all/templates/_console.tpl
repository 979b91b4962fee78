{{/* Not empty if people can sign in with a token, and get a tenant for it. */}}
{{- define "fission.console.signUp" -}}
{{ if or .Values.console.demo .Values.console.stands }}true{{ end }}
{{- end }}

{{/* Not empty if the console serves labelled namespaces, by Kubernetes identity. An earlier release's values lack the section, and with it the limits that the client needs. */}}
{{- define "fission.console.kubernetes" -}}
{{ if dig "kubernetes" "enabled" false .Values.console }}true{{ end }}
{{- end }}

{{/* Not empty if anyone can sign in. */}}
{{- define "fission.console.enabled" -}}
{{ or (include "fission.console.signUp" .) (include "fission.console.kubernetes" .) }}
{{- end }}

{{/* An image with a tag or a digest as it is, and any other with the control plane's repository and tag. Takes a list of the root and the image. */}}
{{- define "fission.console.image" -}}
{{- $image := last . | default "" }}
{{- if or (not $image) (base $image | contains ":") }}{{ $image }}
{{- else }}{{ include "fission.image" (dict "root" (first .) "values" (dict "image" $image)) }}
{{- end }}
{{- end }}

{{/* Where callers reach the router, with no slash at its end. */}}
{{- define "fission.console.publicURL" }}
{{- $domain := .Values.router.tenantDomain | default "" }}
{{- $default := ternary (print "http://router." .Release.Namespace) (print "https://*." $domain) (empty $domain) }}
{{- $url := .Values.console.publicURL | default $default | lower | trimSuffix "/" }}
{{- if not (regexMatch `^https?://((\*\.)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?|\[[0-9a-f:.]+\])(:[1-9][0-9]{0,4})?$` $url) }}
{{- fail (printf "console.publicURL: %q is not of the form https://fn.example.com, https://*.fn.example.com or http://host:port, with no path" $url) }}
{{- end }}
{{- $host := regexReplaceAll `^https?://|:[0-9]+$` $url "" }}
{{- if and (hasPrefix "*." $host) (ne $host (print "*." (lower $domain))) }}
{{- fail (printf "console.publicURL has the wildcard %s, so router.tenantDomain must be %s" $host (trimPrefix "*." $host)) }}
{{- end }}
{{- $url }}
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
{{- $lines := dict "cpuRequests" "requests.cpu" "cpuLimits" "limits.cpu" "memoryRequests" "requests.memory" "memoryLimits" "limits.memory" }}
{{- $quota := dict }}
{{- range $name, $limit := .Values.console.quota }}{{ $_ := set $quota (get $lines $name | default (lower $name)) $limit }}{{ end }}
{{- /* A line of console.profile.quota takes the place of one of those, under either of its names. */}}
{{- $functions := get $quota "functions" }}
{{- range $name, $limit := get (.Values.console.profile | default dict) "quota" | default dict }}
{{- $line := include "fission.quota.shortName" $name }}
{{- $_ := unset $quota $line }}
{{- if eq $line "functions" }}{{ $functions = $limit }}{{ end }}
{{- end }}
{{- /* What a function needs follows, as it does for the annotation fission.io/quota. */}}
{{- $functions = $functions | toString | replace "k" "e3" | replace "M" "e6" | float64 | int64 | max 20 }}
{{- range $line, $perFunction := dict "httptriggers" 1 "packages" 2 }}
{{- if eq (get $quota $line | toString) "auto" }}{{ $_ := set $quota $line (mul $perFunction $functions) }}{{ end }}
{{- end }}
{{- /* Kubernetes' own names, since an earlier release's executor, which reads this during an upgrade, passes them on as they are. */}}
{{- range $kind, $limit := pick $quota "functions" "packages" "httptriggers" "timetriggers" }}
{{- $_ := set (unset $quota $kind) (printf "count/%s.fission.io" $kind) $limit }}
{{- end }}
{{- mergeOverwrite (dict "quota" $quota) (.Values.console.profile | default dict | deepCopy) | toYaml }}
{{- end }}
