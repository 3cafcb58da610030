# For `promtool test rules`. In each test the "sick" series must fire its alert, but not immediately, and no other series may fire it.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: HeadgateDown
    interval: 1m
    input_series:
      - {series: 'up{job="headgate-external",instance="sick"}', values: 0+0x60}
      - {series: 'up{job="headgate-external",instance="well"}', values: 1+0x60}
      - {series: 'up{job="other",instance="other"}', values: 0+0x60}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 8m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateDown",instance="sick"}', value: 1}]
  - name: HeadgateNotReady
    interval: 1m
    input_series:
      - {series: 'headgate_ready{job="headgate-external",instance="sick"}', values: 0+0x60}
      - {series: 'headgate_ready{job="headgate-external",instance="well"}', values: 0 0 0 1+0x60}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateNotReady",instance="sick"}', value: 1}]
  - name: HeadgateBrokerFaults
    interval: 1m
    input_series:
      - {series: 'headgate_closes_total{job="headgate-external",instance="sick",event="broker_fault"}', values: 0+60x60}
      - {series: 'headgate_closes_total{job="headgate-external",instance="well",event="broker_fault"}', values: 0+1x60}
      - {series: 'headgate_closes_total{job="headgate-external",instance="well",event="ended"}', values: 0+600x60}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateBrokerFaults",instance="sick"}', value: 1}]
  - name: HeadgateOverloaded
    interval: 1m
    input_series:
      - {series: 'headgate_closes_total{job="headgate-external",instance="sick",event="overloaded"}', values: 0+5x60}
      - {series: 'headgate_closes_total{job="headgate-external",instance="well",event="overloaded"}', values: 0 9+0x60}
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 16m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateOverloaded",instance="sick"}', value: 1}]
  - name: HeadgateOpenFiles
    interval: 1m
    input_series:
      - {series: 'process_open_fds{job="headgate-external",instance="sick"}', values: 900+0x60}
      - {series: 'process_open_fds{job="headgate-external",instance="well"}', values: 700+0x60}
      - {series: 'process_max_fds{job="headgate-external",instance="sick"}', values: 1000+0x60}
      - {series: 'process_max_fds{job="headgate-external",instance="well"}', values: 1000+0x60}
      - {series: 'headgate_ready{job="headgate-external",instance="sick"}', values: 1+0x60}
      - {series: 'headgate_ready{job="headgate-external",instance="well"}', values: 1+0x60}
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 16m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateOpenFiles",instance="sick"}', value: 1}]
  - name: HeadgateAuditLogFailing
    interval: 1m
    input_series:
      - {series: 'headgate_audit_write_failures_total{job="headgate-external",instance="sick"}', values: 0+5x60}
      - {series: 'headgate_audit_write_failures_total{job="headgate-external",instance="well"}', values: 3+0x60}
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 16m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateAuditLogFailing",instance="sick"}', value: 1}]
  - name: HeadgateConfigRefused
    interval: 1m
    input_series:
      - {series: 'headgate_config_refused{job="headgate-external",instance="sick"}', values: 1+0x60}
      - {series: 'headgate_config_refused{job="headgate-external",instance="well"}', values: 1 1 0+0x60}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateConfigRefused",instance="sick"}', value: 1}]
  - name: HeadgateSubscriptionsHeldBack
    interval: 1m
    input_series:
      - {series: 'headgate_held_back_subscriptions{job="headgate-external",instance="sick"}', values: 2+0x60}
      - {series: 'headgate_held_back_subscriptions{job="headgate-external",instance="well"}', values: 0+0x60}
    promql_expr_test:
      - {eval_time: 14m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 21m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateSubscriptionsHeldBack",instance="sick"}', value: 1}]
  - name: HeadgateGatewaysOutOfStep
    interval: 1m
    input_series:
      - {series: 'headgate_gateways{job="headgate-external",instance="sick",state="refused"}', values: 1+0x60}
      - {series: 'headgate_gateways{job="headgate-external",instance="well",state="refused"}', values: 0+0x60}
      - {series: 'headgate_gateways{job="headgate-external",instance="well",state="current"}', values: 3+0x60}
      - {series: 'headgate_gateways{job="headgate-external",instance="well",state="gone"}', values: 1+0x60}
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 16m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateGatewaysOutOfStep",instance="sick"}', value: 1}]
  - name: HeadgateGatewayCutOff
    interval: 1m
    input_series:
      - {series: 'headgate_cut_off{job="headgate-external",instance="sick"}', values: 1+0x60}
      - {series: 'headgate_cut_off{job="headgate-external",instance="well"}', values: 1 1 0+0x60}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateGatewayCutOff",instance="sick"}', value: 1}]
  - name: HeadgatePartnerCannotSignIn
    interval: 1m
    input_series:
      - {series: 'headgate_sign_in_failures_total{subscription="sick"}', values: 0+5x60}
      - {series: 'headgate_sign_in_failures_total{subscription="well"}', values: 0+5x60}
      - {series: 'headgate_sign_in_failures_total{subscription=""}', values: 0+5x60}
      - {series: 'headgate_connections{subscription="well"}', values: 1+0x60}
    promql_expr_test:
      - {eval_time: 14m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 21m
        expr: count by (alertname, subscription) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgatePartnerCannotSignIn",subscription="sick"}', value: 1}]
  - name: HeadgateUsernamesLocked
    interval: 1m
    input_series:
      - {series: 'headgate_locked_usernames{job="headgate-external",instance="sick"}', values: 1+0x60}
      - {series: 'headgate_locked_usernames{job="headgate-external",instance="well"}', values: 1+0x5 0+0x55}
    promql_expr_test:
      - {eval_time: 14m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 21m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateUsernamesLocked",instance="sick"}', value: 1}]
  - name: HeadgateSubscriptionThrottled
    interval: 1m
    input_series:
      - {series: 'headgate_throttled_seconds_total{subscription="sick"}', values: 0+50x60}
      - {series: 'headgate_throttled_seconds_total{subscription="well"}', values: 0+10x60}
    promql_expr_test:
      - {eval_time: 29m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 36m
        expr: count by (alertname, subscription) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateSubscriptionThrottled",subscription="sick"}', value: 1}]
  - name: HeadgateBudgetExceeded
    interval: 1m
    input_series:
      - {series: 'headgate_throttled_requests_total{subscription="sick"}', values: 0+50x60}
      - {series: 'headgate_throttled_requests_total{subscription="well"}', values: 0+50x3 150+0x57}
    promql_expr_test:
      - {eval_time: 14m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 21m
        expr: count by (alertname, subscription) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateBudgetExceeded",subscription="sick"}', value: 1}]
  - name: HeadgateStoredStateNearlyFull
    interval: 1m
    input_series:
      - {series: 'headgate_stored_ratio{subscription="sick"}', values: 0.9+0x60}
      - {series: 'headgate_stored_ratio{subscription="well"}', values: 0.5+0x60}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: count by (alertname, subscription) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateStoredStateNearlyFull",subscription="sick"}', value: 1}]
  - name: HeadgateZoneDown
    interval: 1m
    input_series:
      - {series: 'headgate_zone_state{zone="sick",state="down"}', values: 1+0x60}
      - {series: 'headgate_zone_state{zone="well",state="down"}', values: 0+0x60}
      - {series: 'headgate_zone_state{zone="well",state="drained"}', values: 1+0x60}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: count by (alertname, zone) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateZoneDown",zone="sick"}', value: 1}]
  - name: HeadgateTooFewZones
    interval: 1m
    input_series:
      - {series: 'headgate_placement_grade{listener="sick",grade="fail"}', values: 1+0x60}
      - {series: 'headgate_placement_grade{listener="well",grade="fail"}', values: 0+0x60}
      - {series: 'headgate_placement_grade{listener="well",grade="soft"}', values: 1+0x60}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: count by (alertname, listener) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateTooFewZones",listener="sick"}', value: 1}]
  - name: HeadgateLedgerDown
    interval: 1m
    input_series:
      - {series: 'headgate_ledger_up{job="headgate-external",instance="sick"}', values: 0+0x60}
      - {series: 'headgate_ledger_up{job="headgate-external",instance="well"}', values: 1+0x60}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateLedgerDown",instance="sick"}', value: 1}]
  - name: HeadgateSchemaNotFollowed
    interval: 1m
    input_series:
      - {series: 'headgate_schema_up{job="headgate-external",instance="sick"}', values: 0+0x60}
      - {series: 'headgate_schema_up{job="headgate-external",instance="well"}', values: 1+0x60}
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 16m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateSchemaNotFollowed",instance="sick"}', value: 1}]
  - name: HeadgateRecordsWithheld
    interval: 1m
    input_series:
      - {series: 'headgate_withheld_records_total{virtual_topic="sick"}', values: 0+5x60}
      - {series: 'headgate_withheld_records_total{virtual_topic="well"}', values: 7+0x60}
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 16m
        expr: count by (alertname, virtual_topic) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateRecordsWithheld",virtual_topic="sick"}', value: 1}]
  - name: HeadgateCertificateExpiring
    interval: 1m
    input_series:
      - {series: 'headgate_expiries{instance="sick",kind="listener_certificate",state="expiring"}', values: 1+0x60}
      - {series: 'headgate_expiries{instance="well",kind="listener_certificate",state="expiring"}', values: 0+0x60}
      - {series: 'headgate_expiries{instance="well",kind="credential",state="expired"}', values: 3+0x60}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 21m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateCertificateExpiring",instance="sick"}', value: 1}]
  - name: HeadgateCertificateExpired
    interval: 1m
    input_series:
      - {series: 'headgate_expiries{instance="sick",kind="gateway_certificate",state="expired"}', values: 1+0x60}
      - {series: 'headgate_expiries{instance="well",kind="gateway_certificate",state="expired"}', values: 0+0x60}
      - {series: 'headgate_expiries{instance="well",kind="credential",state="expired"}', values: 3+0x60}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 21m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateCertificateExpired",instance="sick"}', value: 1}]
  - name: HeadgateCredentialExpiring
    interval: 1m
    input_series:
      - {series: 'headgate_expiries{instance="sick",kind="credential",state="expiring"}', values: 1+0x60}
      - {series: 'headgate_expiries{instance="well",kind="credential",state="expiring"}', values: 0+0x60}
      - {series: 'headgate_expiries{instance="well",kind="credential",state="expired"}', values: 3+0x60}
    promql_expr_test:
      - {eval_time: 14m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 21m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples: [{labels: '{alertname="HeadgateCredentialExpiring",instance="sick"}', value: 1}]
