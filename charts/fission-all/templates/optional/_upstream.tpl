{{/*
The account of one of upstream's roles, and its rights in each static namespace, which must exist.
Takes root, value (the name of its section), account, rules (YAML) and optionally lease.
*/}}
{{- define "fission.upstreamAccess" }}
{{- $static := include "fission.staticNamespaces" .root | fromJsonArray }}
{{- if not $static }}
{{- fail (printf "%s.enabled needs defaultNamespace or additionalFissionNamespaces: the role serves static namespaces only" .value) }}
{{- end }}
{{- include "fission.account" (dict "root" .root "name" .account "annotations" (get .root.Values .value).serviceAccountAnnotations) }}
{{- range $static }}
{{- include "fission.grant" (dict "root" $.root "name" $.account "namespace" . "account" $.account "rules" $.rules) }}
{{- end }}
{{- with .lease }}
{{- $rules := print (include "fission.leaseRules" .) "\n- {apiGroups: [\"\"], resources: [events], verbs: [create, patch]}" }}
{{- include "fission.grant" (dict "root" $.root "name" (print $.account "-election") "namespace" $.root.Release.Namespace "account" $.account "rules" $rules) }}
{{- end }}
{{- end }}
