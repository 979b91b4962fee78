{{/* A line of a quota as usage shows it, such as functions for count/functions.fission.io. */}}
{{- define "fission.quota.shortName" -}}
{{ if hasSuffix ".fission.io" (lower .) }}{{ lower . | trimPrefix "count/" | trimSuffix ".fission.io" }}{{ else }}{{ lower . }}{{ end }}
{{- end }}

{{/*
Fails for a quota that the roles would refuse, and with it all profiles; see pkg/internal/profile/quotanames.go.
Takes a list of the profile's name and its quota.
*/}}
{{- define "fission.quota.check" }}
{{- $known := list "functions|packages|environments|(http|time|kuberneteswatch|messagequeue)triggers|canaryconfigs"
  `pods|services(\.nodeports|\.loadbalancers)?|secrets|configmaps|persistentvolumeclaims|replicationcontrollers|resourcequotas`
  `(requests\.|limits\.)?(cpu|memory|ephemeral-storage)|requests\.storage|(requests\.)?hugepages-[0-9]+[kmg]i|.+/.+` | join "|" }}
{{- $profile := first . }}
{{- $seen := dict }}
{{- range $name, $limit := last . }}
{{- $line := include "fission.quota.shortName" $name }}
{{- if not (regexMatch (printf "^(%s)$" $known) $line) }}
{{- fail (printf "The quota of the profile %s: %q is no resource of a quota, as are functions, packages, httptriggers, timetriggers, pods and limits.cpu." $profile $name) }}
{{- end }}
{{- if and (hasKey $seen $line) (ne (get $seen $line) (toString $limit)) }}
{{- fail (printf "The quota of the profile %s: the limit of %s is given as both %s and %v." $profile $line (get $seen $line) $limit) }}
{{- end }}
{{- $_ := set $seen $line (toString $limit) }}
{{- end }}
{{- end }}
