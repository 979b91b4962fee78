# For `promtool test rules`. Each case compares all the alerts that fire.
rule_files: [rules.json]
evaluation_interval: 1m
tests:
  - name: a healthy install, with passing faults, beside a broken one
    interval: 1m
    input_series:
      - {series: 'fission_leader{namespace="fission", svc="executor", pod="a"}', values: 1x10 0x30}
      - {series: 'fission_leader{namespace="fission", svc="executor", pod="b"}', values: 0x12 1x28}
      - {series: 'fission_leader{namespace="fission", svc="router"}', values: 1x40}
      - {series: 'fission_leader{namespace="fission", svc="buildermgr"}', values: 1x40}
      - {series: 'fission_leader{namespace="fission", svc="storagesvc"}', values: 1x40}
      - {series: 'fission_leader{namespace="fission", svc="timer"}', values: 1x40}
      - {series: 'fission_leader{namespace="fission", svc="kubewatcher"}', values: 1x40}
      - {series: 'fission_leader{namespace="fission", svc="console"}', values: 1x40}
      - {series: 'fission_tenants{namespace="fission", svc="executor", phase="active"}', values: 9x40}
      - {series: 'fission_tenants{namespace="fission", svc="executor", phase="failed"}', values: 0x5 1x3 0x30}
      - {series: 'fission_tenants{namespace="fission", svc="executor", phase="registering"}', values: 0x5 2x3 0x30}
      - {series: 'fission_tenants{namespace="other", svc="executor", phase="failed"}', values: 1x40}
      - {series: 'fission_tenant_watch_errors_total{namespace="fission", svc="router", resource="pods"}', values: 0x5 7x35}
      - {series: 'fission_tenant_onboarding_seconds_bucket{namespace="fission", svc="router", le="0.16"}', values: 0+5x40}
      - {series: 'fission_tenant_onboarding_seconds_bucket{namespace="fission", svc="router", le="40.96"}', values: 0+5x5 500+5x35}
      - {series: 'fission_tenant_onboarding_seconds_bucket{namespace="fission", svc="router", le="+Inf"}', values: 0+5x5 500+5x35}
      - {series: 'fission_function_cold_start_errors_total{namespace="fission", function_namespace="team-a"}', values: 0x5 3x35}
      - {series: 'fission_function_calls_total{namespace="fission"}', values: 0+100x40}
      - {series: 'fission_invocation_failures_total{namespace="fission", reason="capacity_exceeded"}', values: 0+50x40}
      - {series: 'fission_invocation_failures_total{namespace="fission", reason="rate_limited"}', values: 0+50x40}
      - {series: 'fission_invocation_failures_total{namespace="fission", reason="origin_not_allowed"}', values: 0+50x40}
      - {series: 'fission_invocation_failures_total{namespace="fission", reason="dial_error"}', values: 0+2x40}
      - {series: 'fission_network_policies_enforced{namespace="fission", svc="executor"}', values: _x2 0x2 1x35}
      - {series: 'fission_network_policies_enforced{namespace="other", svc="executor"}', values: 0x40}
      - {series: 'fission_network_probe_inconclusive{namespace="fission", svc="executor"}', values: 0x5 1x10 0x25}
      - {series: 'fission_leader{namespace="fission", svc="recorder"}', values: 1x40}
      - {series: 'fission_records_last_write_success{namespace="fission", svc="router"}', values: 1x5 0x2 1x32}
      - {series: 'fission_records_write_failures_total{namespace="fission", svc="router"}', values: 0x5 60+60x2 180x32}
      - {series: 'fission_records_dropped_total{namespace="fission", svc="router", kind="usage"}', values: 0x40}
      - {series: 'fission_records_log_space_used_ratio{namespace="fission", svc="recorder"}', values: 0.5x5 0.95x10 0.6x25}
      - {series: 'fission_usage_webhook_failures_total{namespace="fission", svc="recorder"}', values: 0x5 1+1x5 6x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[40m])', eval_time: 40m, exp_samples: []}

  - name: lasting faults
    interval: 1m
    input_series:
      # No executor leads, and the timer has no pod.
      - {series: 'fission_leader{namespace="fission", svc="executor"}', values: 0x40}
      - {series: 'fission_leader{namespace="fission", svc="router"}', values: 1x40}
      - {series: 'fission_leader{namespace="fission", svc="buildermgr"}', values: 1x40}
      - {series: 'fission_leader{namespace="fission", svc="storagesvc"}', values: 1x40}
      - {series: 'fission_leader{namespace="fission", svc="kubewatcher"}', values: 1x40}
      - {series: 'fission_leader{namespace="fission", svc="console"}', values: 1x40}
      - {series: 'fission_tenants{namespace="fission", svc="router", phase="failed"}', values: 1x40}
      - {series: 'fission_tenants{namespace="fission", svc="router", phase="registering"}', values: 1x40}
      - {series: 'fission_tenants{namespace="fission", svc="router", phase="deregistering"}', values: 1x40}
      - {series: 'fission_tenant_watch_errors_total{namespace="fission", svc="router", resource="pods"}', values: 0+1x40}
      - {series: 'fission_tenant_onboarding_seconds_bucket{namespace="fission", svc="router", le="10.24"}', values: 0+1x40}
      - {series: 'fission_tenant_onboarding_seconds_bucket{namespace="fission", svc="router", le="40.96"}', values: 0+2x40}
      - {series: 'fission_tenant_onboarding_seconds_bucket{namespace="fission", svc="router", le="+Inf"}', values: 0+2x40}
      - {series: 'fission_function_cold_start_errors_total{namespace="fission", function_namespace="team-a"}', values: 0+1x40}
      - {series: 'fission_function_calls_total{namespace="fission"}', values: 0+100x40}
      - {series: 'fission_invocation_failures_total{namespace="fission", reason="executor_unavailable"}', values: 0+10x40}
      - {series: 'fission_network_policies_enforced{namespace="fission", svc="executor"}', values: 0x40}
      - {series: 'fission_network_probe_inconclusive{namespace="fission", svc="executor"}', values: 1x40}
      - {series: 'fission_leader{namespace="fission", svc="recorder"}', values: 1x40}
      # The router stores nothing, and the console at the second attempt.
      - {series: 'fission_records_last_write_success{namespace="fission", svc="router"}', values: 0x40}
      - {series: 'fission_records_write_failures_total{namespace="fission", svc="router"}', values: 0+60x40}
      - {series: 'fission_records_last_write_success{namespace="fission", svc="console"}', values: 1x40}
      - {series: 'fission_records_write_failures_total{namespace="fission", svc="console"}', values: 0+1x40}
      - {series: 'fission_records_dropped_total{namespace="fission", svc="router", kind="usage"}', values: 0x30 9x10}
      - {series: 'fission_records_log_space_used_ratio{namespace="fission", svc="recorder"}', values: 0.95x40}
      - {series: 'fission_usage_webhook_failures_total{namespace="fission", svc="recorder"}', values: 0+1x40}
    promql_expr_test:
      - expr: sum without (alertstate, severity, namespace) (ALERTS{alertstate="firing", namespace="fission"})
        eval_time: 35m
        exp_samples:
          - {value: 1, labels: '{alertname="FissionNoLeader", svc="executor"}'}
          - {value: 1, labels: '{alertname="FissionNoLeader", svc="timer"}'}
          - {value: 1, labels: '{alertname="FissionTenantFailed", svc="router"}'}
          - {value: 1, labels: '{alertname="FissionTenantStuck", svc="router", phase="registering"}'}
          - {value: 1, labels: '{alertname="FissionTenantStuck", svc="router", phase="deregistering"}'}
          - {value: 1, labels: '{alertname="FissionWatchErrors", svc="router", resource="pods"}'}
          - {value: 1, labels: '{alertname="FissionSlowOnboarding", svc="router"}'}
          - {value: 1, labels: '{alertname="FissionColdStartErrors", function_namespace="team-a"}'}
          - {value: 1, labels: '{alertname="FissionRouterErrors"}'}
          - {value: 1, labels: '{alertname="FissionNetworkNotIsolated"}'}
          - {value: 1, labels: '{alertname="FissionNetworkProbeInconclusive"}'}
          - {value: 1, labels: '{alertname="FissionRecordsNotStored", svc="router"}'}
          - {value: 1, labels: '{alertname="FissionRecordsWriteErrors", svc="console"}'}
          - {value: 1, labels: '{alertname="FissionRecordsLost", svc="router", kind="usage"}'}
          - {value: 1, labels: '{alertname="FissionLogSpaceNearlyFull"}'}
          - {value: 1, labels: '{alertname="FissionUsageWebhookFails"}'}
    alert_rule_test:
      - alertname: FissionTenantFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: fission, svc: router}
            exp_annotations:
              summary: The router has failed tenants.
              runbook_url: doc/troubleshooting.md#a-tenant-has-failed
