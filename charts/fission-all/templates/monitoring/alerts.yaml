{{- /* Each alert's section is a heading of doc/troubleshooting.md. The label `namespace` is the install's, not a tenant's. */ -}}
{{- define "fission.alerts" }}
{{- $ours := printf "namespace=%q" .Release.Namespace }}
{{- $role := "{{ $labels.svc }}" }}
alerts:
  - alert: FissionTenantFailed
    expr: max by (namespace, svc) (fission_tenants{ {{- $ours }}, phase="failed"}) > 0
    for: 5m
    summary: The {{ $role }} has failed tenants.
    section: A tenant has failed
  - alert: FissionTenantStuck
    expr: max by (namespace, svc, phase) (fission_tenants{ {{- $ours }}, phase=~"discovered|registering|deregistering"}) > 0
    for: 10m
    summary: The {{ $role }} has tenants that stay {{ "{{ $labels.phase }}" }}.
    section: A tenant is stuck
  - alert: FissionWatchErrors
    expr: sum by (namespace, svc, resource) (rate(fission_tenant_watch_errors_total{ {{- $ours }}}[5m])) > 0
    for: 10m
    summary: The {{ $role }} keeps failing to watch {{ "{{ $labels.resource }}" }}.
    section: Watches fail
  - alert: FissionSlowOnboarding
    expr: histogram_quantile(0.9, sum by (namespace, svc, le) (rate(fission_tenant_onboarding_seconds_bucket{ {{- $ours }}}[10m]))) > 10
    # Longer than the window, so that the one burst at a restart is not enough.
    for: 15m
    summary: The {{ $role }} takes over 10 s for one in ten new tenants.
    section: Onboarding is slow
  - alert: FissionColdStartErrors
    expr: sum by (namespace, function_namespace) (rate(fission_function_cold_start_errors_total{ {{- $ours }}}[5m])) > 0
    for: 10m
    summary: Functions in {{ "{{ $labels.function_namespace }}" }} keep failing to start.
    section: A function does not start
  - alert: FissionRouterErrors
    # The reasons left out are those of a 4xx.
    expr: >-
      sum by (namespace) (rate(fission_invocation_failures_total{ {{- $ours }}, reason!~"bad_request|reserved_path|function_not_found|capacity_exceeded|rate_limited|origin_not_allowed"}[5m]))
      / sum by (namespace) (rate(fission_function_calls_total{ {{- $ours }}}[5m])) > 0.05
    for: 10m
    summary: The router answers over 5% of calls with a 5xx of its own.
    section: The router answers with an error
  - alert: FissionNetworkNotIsolated
    expr: min by (namespace) (fission_network_policies_enforced{ {{- $ours }}}) == 0
    for: 5m
    summary: The cluster does not enforce NetworkPolicies.
    section: NetworkPolicies are not enforced
  - alert: FissionNetworkProbeInconclusive
    expr: max by (namespace) (fission_network_probe_inconclusive{ {{- $ours }}}) == 1
    for: 15m
    summary: The executor cannot find out whether NetworkPolicies are enforced.
    section: The network probe is inconclusive
  {{- if include "fission.records.enabled" . }}
  - alert: FissionRecordsNotStored
    expr: min by (namespace, svc) (fission_records_last_write_success{ {{- $ours }}}) == 0
    for: 5m
    summary: The {{ $role }} cannot store records, and holds them in memory.
    section: Records are not stored
  - alert: FissionRecordsWriteErrors
    # For writes that fail again and again, but never for long enough to raise the alert above.
    expr: >-
      sum by (namespace, svc) (rate(fission_records_write_failures_total{ {{- $ours }}}[5m])) > 0
      unless max by (namespace, svc) (max_over_time(fission_records_last_write_success{ {{- $ours }}}[5m])) == 0
    for: 15m
    summary: The {{ $role }} keeps having to repeat writes to the database.
    section: Records are not stored
  - alert: FissionRecordsLost
    expr: sum by (namespace, svc, kind) (increase(fission_records_dropped_total{ {{- $ours }}}[15m])) > 0
    for: 1m
    summary: The {{ $role }} has dropped records of the kind {{ "{{ $labels.kind }}" }}.
    section: Records are lost
  - alert: FissionLogSpaceNearlyFull
    expr: max by (namespace) (fission_records_log_space_used_ratio{ {{- $ours }}}) > 0.9
    for: 15m
    summary: Tenants' logs take over 90% of database.logSpace.
    section: The space for logs is nearly full
  - alert: FissionUsageWebhookFails
    expr: sum by (namespace) (rate(fission_usage_webhook_failures_total{ {{- $ours }}}[15m])) > 0
    for: 30m
    summary: The recorder keeps failing to send usage to the webhook.
    section: The usage webhook fails
  {{- end }}
  {{- /* A rule for each role, so that one with no pod at all is missed too. */}}
  {{- $led := include "fission.components" . | fromJsonArray }}
  {{- if include "fission.console.enabled" . }}{{ $led = append $led "console" }}{{ end }}
  {{- range $led }}
  {{- if include "fission.fewestReplicas" (include "fission.section" (list $ .) | fromJson) | int }}
  - alert: FissionNoLeader
    expr: absent(fission_leader{ {{- $ours }}, svc="{{ . }}"} == 1)
    for: 5m
    labels: {severity: critical, namespace: {{ $.Release.Namespace | quote }}, svc: {{ . }}}
    summary: No {{ . }} holds the Lease fission-mt-{{ . }}.
    section: A role has no leader
  {{- end }}
  {{- end }}
{{- end }}

{{- with $settings := .Values.prometheusRule }}
{{- if .enabled }}
{{- $all := include "fission.alerts" $ | fromYaml }}
{{- with $all.Error }}{{ fail . }}{{ end }}
{{- $rules := list }}
{{- $unknown := .disabled | default list }}
{{- range $all.alerts }}
{{- $unknown = without $unknown .alert }}
{{- if not (has .alert $settings.disabled) }}
{{- $link := printf "%s#%s" $settings.runbookURL (lower .section | replace " " "-") }}
{{- $rule := dict "labels" (.labels | default (dict "severity" "warning")) "annotations" (dict "summary" .summary "runbook_url" $link) }}
{{- $rules = append $rules (merge $rule (pick . "alert" "expr" "for")) }}
{{- end }}
{{- end }}
{{- with $unknown }}{{ fail (printf "prometheusRule.disabled: there is no alert %s" (join ", " .)) }}{{ end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "fission.monitoring.metadata" (dict "root" $ "name" "fission" "namespace" .namespace "labels" .additionalLabels) | nindent 2 }}
spec:
  groups:
    - name: fission
      rules: {{- toYaml $rules | nindent 8 }}
{{- end }}
{{- end }}
