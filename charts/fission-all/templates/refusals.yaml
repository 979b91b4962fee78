{{- /* Values of upstream's chart that would otherwise do nothing, where an operator counts on them. */ -}}
{{- $values := toJson .Values | fromJson }}

{{- range list "functionNamespace" "builderNamespace" }}
{{- if get $values . }}
{{- fail (printf "%s is not supported: pods run in the namespace of their Function or Environment. Remove the value, or create the objects in %q and list that namespace in additionalFissionNamespaces." . (get $values .)) }}
{{- end }}
{{- end }}

{{- if not (dig "internalAuth" "enabled" true $values) }}
{{- fail "internalAuth.enabled=false is not supported: the signatures on internal calls keep tenants apart. Remove the value; the chart makes a key." }}
{{- end }}

{{- if ne (dig "tenancy" "mode" "static" $values) "static" }}
{{- fail "tenancy.mode is not supported: remove the value, and label each tenant's namespace fission.io/managed=true." }}
{{- end }}

{{- if ne ($values.serviceType | default "ClusterIP") "ClusterIP" }}
{{- fail "serviceType is not supported: only the router can be exposed, with routerServiceType. Remove the value." }}
{{- end }}

{{- range list "enableIstio" "influxdb.enabled" "router.deployAsDaemonSet" "openTelemetry.logsEnabled" }}
{{- $value := $values }}
{{- range splitList "." . }}{{ $value = get ($value | default dict) . }}{{ end }}
{{- if $value }}{{ fail (printf "%s is not supported by this chart. Remove the value." .) }}{{ end }}
{{- end }}

{{- if dig "router" "useEncodedPath" false $values }}
{{- fail "router.useEncodedPath is not supported: a path parameter can always hold %2F, and reaches the function decoded. Remove the value, and write triggers' paths without escapes." }}
{{- end }}

{{- if eq .Values.image "fission/fission-bundle" }}
{{- fail "image names stock Fission's, which this chart cannot run. Pass your values through `fission-migrate values`." }}
{{- end }}

{{- if eq .Values.fetcher.image "fission/fetcher" }}
{{- fail "fetcher.image names stock Fission's, which cannot take the place of Fission MT's agent. Remove the value." }}
{{- end }}

{{- /* Two executors would delete each other's pods, and a rolling update runs both. */}}
{{- with lookup "apps/v1" "Deployment" .Release.Namespace "executor" }}
{{- if and .spec.replicas (ne (dig "metadata" "labels" "app.kubernetes.io/part-of" "" .) "fission") }}
{{- fail "stock Fission's executor is still running. Run `fission-migrate prepare` first; see doc/migration.md." }}
{{- end }}
{{- end }}
