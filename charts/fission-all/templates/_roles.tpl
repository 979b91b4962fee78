{{- /* The chart's one list of the roles that follow tenants. The Go code's is role.All in pkg/role, and TestTheChartHasTheSameRoles holds the two together. */ -}}

{{/* The trigger roles, as a JSON array. Each may call the router's internal listener, and create its checkpoint in a tenant. */}}
{{- define "fission.triggerRoles" -}}
["timer", "kubewatcher"]
{{- end }}

{{/* All roles that follow tenants, as a JSON array. Each has an account, a Lease and a Namespace condition. The recorder needs a database. */}}
{{- define "fission.components" -}}
{{- $core := list "executor" "router" "buildermgr" "storagesvc" }}
{{- if include "fission.records.enabled" . }}{{ $core = append $core "recorder" }}{{ end -}}
{{ concat $core (include "fission.triggerRoles" . | fromJsonArray) | toJson }}
{{- end }}
