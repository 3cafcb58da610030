# Alert rules for Prometheus. alerts_test.yaml shows each one firing and not firing.
groups:
  - name: headgate-health
    rules:
      - alert: HeadgateDown
        expr: up{job=~".*headgate.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped by Prometheus"
          description: Check the process, and that its admin address can be reached.
      - alert: HeadgateNotReady
        expr: headgate_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Gateway {{ $labels.instance }} is not ready"
          description: Its /readyz says why.
      - alert: HeadgateBrokerFaults
        expr: sum by (job, instance, listener) (rate(headgate_closes_total{event="broker_fault"}[5m])) > 0.1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Gateway {{ $labels.instance }} cannot use the brokers behind {{ $labels.listener }}"
          description: Client connections are being closed because of broker errors. Check the cluster and the gateway's credentials with headgate validate --connect.
      - alert: HeadgateOverloaded
        expr: sum by (job, instance, reason) (rate(headgate_closes_total{event="overloaded"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Gateway {{ $labels.instance }} is overloaded, and keeps closing client connections ({{ $labels.reason }})"
          description: The console says which resource ran out, and what to do.
      - alert: HeadgateOpenFiles
        expr: process_open_fds / process_max_fds > 0.8 and on (job, instance) headgate_ready
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Gateway {{ $labels.instance }} has used most of its open files"
          description: Raise its open-file limit, or add gateways.
      - alert: HeadgateAuditLogFailing
        expr: rate(headgate_audit_write_failures_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Gateway {{ $labels.instance }} cannot write its audit log"
          description: Events are counted but not written until the disk recovers.

  - name: headgate-configuration
    rules:
      - alert: HeadgateConfigRefused
        expr: headgate_config_refused == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has rejected its latest configuration"
          description: Changes may not reach the gateways, revocations included. The console shows the error.
      - alert: HeadgateSubscriptionsHeldBack
        expr: headgate_held_back_subscriptions > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} subscriptions are held back by configuration errors at {{ $labels.instance }}"
          description: They gain no access until the errors are fixed. The console names them.
      - alert: HeadgateGatewaysOutOfStep
        expr: headgate_gateways{state!~"current|gone"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} gateways of {{ $labels.group }} are {{ $labels.state }}"
          description: They may lack the current configuration. headgate status says why.
      - alert: HeadgateGatewayCutOff
        expr: headgate_cut_off == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Gateway {{ $labels.instance }} cannot reach any control plane"
          description: It keeps serving its last configuration and receives no changes, revocations included. Its log says why.

  - name: headgate-partners
    rules:
      - alert: HeadgatePartnerCannotSignIn
        expr: |
          sum by (subscription) (rate(headgate_sign_in_failures_total{subscription!=""}[5m])) > 0
          unless on (subscription) headgate_connections
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.subscription }} keeps failing to authenticate, and has no connection"
          description: The console shows the reason.
      - alert: HeadgateUsernamesLocked
        expr: headgate_locked_usernames > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} usernames stay locked at {{ $labels.instance }}"
          description: A client has an old password, or somebody is guessing passwords. The console names them.
      - alert: HeadgateSubscriptionThrottled
        expr: sum by (subscription, virtual_topic, direction) (rate(headgate_throttled_seconds_total[5m])) > 0.5
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.subscription }} is being throttled by its {{ $labels.direction }} quota on {{ $labels.virtual_topic }}"
          description: Its clients have been throttled half of the time for 30 minutes.
      - alert: HeadgateBudgetExceeded
        expr: sum by (subscription, reason) (rate(headgate_throttled_requests_total[5m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Requests of {{ $labels.subscription }} keep being throttled by the budget {{ $labels.reason }}"
          description: Its clients use more resources than the budget allows. The console names the setting to raise.
      - alert: HeadgateStoredStateNearlyFull
        expr: max by (subscription, budget) (headgate_stored_ratio) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.subscription }} has used most of the budget {{ $labels.budget }}"
          description: When it is full, requests that would store more are rejected. Raise it under security.budget and security.totalBudget, or delete unused consumer groups.

  - name: headgate-zones-and-ledger
    rules:
      - alert: HeadgateZoneDown
        expr: max by (job, zone) (headgate_zone_state{state="down"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Zone {{ $labels.zone }} has no gateway in service"
          description: Its brokers are reached through other zones, which adds cross-zone traffic. See headgate topology.
      - alert: HeadgateTooFewZones
        expr: max by (job, listener) (headgate_placement_grade{grade="fail"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.listener }} is served from fewer than minZones zones"
          description: Losing one more zone may disconnect its clients. See headgate topology.
      - alert: HeadgateLedgerDown
        expr: headgate_ledger_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Gateway {{ $labels.instance }} cannot reach its ledger"
          description: It enforces its own share of each subscription's limits until the ledger is back.

  - name: headgate-schemas
    rules:
      - alert: HeadgateSchemaNotFollowed
        expr: headgate_schema_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.direction }} schema of {{ $labels.virtual_topic }} cannot be refreshed from its registry at {{ $labels.instance }}"
          description: The gateway's log says why.
      - alert: HeadgateRecordsWithheld
        expr: sum by (virtual_topic) (rate(headgate_withheld_records_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Consumers of {{ $labels.virtual_topic }} keep getting records without their values"
          description: The stored values cannot be decoded or redacted. Find who writes them to the source topic.

  - name: headgate-expiry
    rules:
      - alert: HeadgateCertificateExpiring
        expr: headgate_expiries{kind!="credential",state="expiring"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} certificates of kind {{ $labels.kind }} expire soon at {{ $labels.instance }}"
          description: Renew them; no restart is needed. headgate status and the console name them.
      - alert: HeadgateCertificateExpired
        expr: headgate_expiries{kind!="credential",state="expired"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} certificates of kind {{ $labels.kind }} have expired at {{ $labels.instance }}"
          description: New connections that depend on them fail. Renew them, or remove an unused certificate authority from its file.
      - alert: HeadgateCredentialExpiring
        expr: headgate_expiries{kind="credential",state="expiring"} > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} credentials expire within 14 days at {{ $labels.instance }}"
          description: Their clients will be disconnected. headgate status and the console name them.
