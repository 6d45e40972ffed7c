# For promtool test rules.
rule_files: [alerts.yaml, controller-alerts.yaml, agent-alerts.yaml, operator-alerts.yaml]
tests:
  - name: a ready standby
    interval: 1m
    input_series:
      - series: up{job="berth-scheduler", instance="a"}
        values: 1x40
      - series: leader_election_master_status{job="berth-scheduler", instance="a"}
        values: 1x40
      - series: berth_policies_readable{job="berth-scheduler", instance="a"}
        values: 1x40
      - series: up{job="berth-scheduler", instance="b"}
        values: 1x40
      - series: leader_election_master_status{job="berth-scheduler", instance="b"}
        values: 0x40
      - series: berth_policies_readable{job="berth-scheduler", instance="b"}
        values: 1x40
    promql_expr_test:
      - eval_time: 35m
        expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~"BerthHasNoStandby|BerthGroupsD.*"})
        exp_samples: []

  - name: no standby
    interval: 1m
    input_series:
      - series: up{job="berth-scheduler", instance="a"}
        values: 1x40
      - series: leader_election_master_status{job="berth-scheduler", instance="a"}
        values: 1x40
      - series: berth_policies_readable{job="berth-scheduler", instance="a"}
        values: 1x40
    promql_expr_test:
      - eval_time: 25m
        expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~"BerthHasNoStandby|BerthGroupsD.*"})
        exp_samples: []
      - eval_time: 35m
        expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~"BerthHasNoStandby|BerthGroupsD.*"})
        exp_samples: [{labels: '{alertname="BerthHasNoStandby"}', value: 1}]

  - name: a standby that waits for a permission or a cache
    interval: 1m
    input_series:
      - series: up{job="berth-scheduler", instance="a"}
        values: 1x40
      - series: leader_election_master_status{job="berth-scheduler", instance="a"}
        values: 1x40
      - series: berth_policies_readable{job="berth-scheduler", instance="a"}
        values: 1x40
      - series: up{job="berth-scheduler", instance="b"}
        values: 1x40
      - series: berth_policies_readable{job="berth-scheduler", instance="b"}
        values: 1x40
    promql_expr_test:
      - eval_time: 35m
        expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~"BerthHasNoStandby|BerthGroupsD.*"})
        exp_samples: [{labels: '{alertname="BerthHasNoStandby"}', value: 1}]

  - name: a standby that cannot read the policies
    interval: 1m
    input_series:
      - series: up{job="berth-scheduler", instance="a"}
        values: 1x40
      - series: leader_election_master_status{job="berth-scheduler", instance="a"}
        values: 1x40
      - series: berth_policies_readable{job="berth-scheduler", instance="a"}
        values: 1x40
      - series: up{job="berth-scheduler", instance="b"}
        values: 1x40
      - series: leader_election_master_status{job="berth-scheduler", instance="b"}
        values: 0x40
      - series: berth_policies_readable{job="berth-scheduler", instance="b"}
        values: 0x40
    promql_expr_test:
      - eval_time: 35m
        expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~"BerthHasNoStandby|BerthGroupsD.*"})
        exp_samples: [{labels: '{alertname="BerthHasNoStandby"}', value: 1}]

  - name: a group that is down
    interval: 1m
    input_series:
      - series: berth_groups_by_health{job="berth-controller", scheduler="berth", health="Down"}
        values: 1x10 0x10
    promql_expr_test:
      - eval_time: 4m
        expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~"BerthHasNoStandby|BerthGroupsD.*"})
        exp_samples: []
      - eval_time: 6m
        expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~"BerthHasNoStandby|BerthGroupsD.*"})
        exp_samples: [{labels: '{alertname="BerthGroupsDown"}', value: 1}]
      - eval_time: 12m
        expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~"BerthHasNoStandby|BerthGroupsD.*"})
        exp_samples: []

  - name: a group that is degraded
    interval: 1m
    input_series:
      - series: berth_groups_by_health{job="berth-controller", scheduler="berth", health="Degraded"}
        values: 1x70
    promql_expr_test:
      - eval_time: 55m
        expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~"BerthHasNoStandby|BerthGroupsD.*"})
        exp_samples: []
      - eval_time: 65m
        expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~"BerthHasNoStandby|BerthGroupsD.*"})
        exp_samples: [{labels: '{alertname="BerthGroupsDegraded"}', value: 1}]

  - name: groups that are starting, stopped or another scheduler's
    interval: 1m
    input_series:
      - series: berth_groups_by_health{job="berth-controller", scheduler="berth", health="Starting"}
        values: 1x70
      - series: berth_groups_by_health{job="berth-controller", scheduler="berth", health="Stopped"}
        values: 1x70
      - series: berth_groups_by_health{job="berth-controller", scheduler="other", health="Down"}
        values: 1x70
    promql_expr_test:
      - eval_time: 65m
        expr: count by (alertname) (ALERTS{alertstate="firing", alertname=~"BerthHasNoStandby|BerthGroupsD.*"})
        exp_samples: []

  - name: a move that stalls, beside one that only waits
    interval: 1m
    input_series:
      - series: berth_moves{job="berth-controller", phase="Waiting"}
        values: 1x30
      - series: berth_moves{job="berth-controller", phase="Stalled"}
        values: 0x10 1x20
    promql_expr_test:
      - eval_time: 10m
        expr: count by (alertname) (ALERTS{alertstate="firing", alertname="BerthMoveStalled"})
        exp_samples: []
      - eval_time: 20m
        expr: count by (alertname) (ALERTS{alertstate="firing", alertname="BerthMoveStalled"})
        exp_samples: [{labels: '{alertname="BerthMoveStalled"}', value: 1}]

  - name: disks that fill, and that do not
    interval: 1m
    input_series:
      - {series: 'up{job="berth-agent"}', values: 1x90}
      - {series: 'berth_agent_disk_size_bytes{job="berth-agent", node="roomy"}', values: 1000x90}
      - {series: 'berth_agent_disk_free_bytes{job="berth-agent", node="roomy"}', values: 300x90}
      - {series: 'berth_agent_disk_reserve_bytes{job="berth-agent", node="roomy"}', values: 150x90}
      - {series: 'berth_agent_disk_promisable_bytes{job="berth-agent", node="roomy"}', values: 150x90}
      - {series: 'berth_agent_disk_size_bytes{job="berth-agent", node="promised"}', values: 1000x90}
      - {series: 'berth_agent_disk_free_bytes{job="berth-agent", node="promised"}', values: 900x90}
      - {series: 'berth_agent_disk_promisable_bytes{job="berth-agent", node="promised"}', values: 40x90}
      - {series: 'berth_agent_disk_size_bytes{job="berth-agent", node="in-its-reserve"}', values: 1000x90}
      - {series: 'berth_agent_disk_free_bytes{job="berth-agent", node="in-its-reserve"}', values: 140x90}
      - {series: 'berth_agent_disk_reserve_bytes{job="berth-agent", node="in-its-reserve"}', values: 150x90}
      - {series: 'berth_agent_disk_size_bytes{job="berth-agent", node="without-a-reserve"}', values: 1000x90}
      - {series: 'berth_agent_disk_free_bytes{job="berth-agent", node="without-a-reserve"}', values: 40x90}
      - {series: 'berth_agent_disk_reserve_bytes{job="berth-agent", node="without-a-reserve"}', values: 0x90}
      - {series: 'berth_agent_disk_size_bytes{job="berth-agent", node="falling"}', values: 1000x90}
      - {series: 'berth_agent_disk_free_bytes{job="berth-agent", node="falling"}', values: 450-2x90}
      - {series: 'berth_agent_class_measured{job="berth-agent", node="roomy"}', values: 1x90}
      - {series: 'berth_agent_ready{job="berth-agent", node="stale"}', values: 0x90}
    promql_expr_test:
      - eval_time: 60m
        expr: count by (alertname, node) (ALERTS{alertstate="firing", alertname=~"BerthPool.*|BerthDisk.*"})
        exp_samples:
          - {labels: '{alertname="BerthPoolPromised", node="promised"}', value: 1}
          - {labels: '{alertname="BerthPoolFilling", node="in-its-reserve"}', value: 1}
          - {labels: '{alertname="BerthPoolFilling", node="without-a-reserve"}', value: 1}
          - {labels: '{alertname="BerthPoolFilling", node="falling"}', value: 1}
          - {labels: '{alertname="BerthDiskUnmeasured", node="stale"}', value: 1}

  # The time of the test is 3 hours, or 10,800 seconds.
  - name: certificates that are not renewed, and that are
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{job="berth-operator"}', values: 1x200}
      - {series: 'berth_certificate_ready{job="berth-operator", certificate_namespace="current", certificate="current"}', values: 1x200}
      - {series: 'berth_certificate_renewal_timestamp_seconds{job="berth-operator", certificate_namespace="current", certificate="current"}', values: 20000x200}
      - {series: 'berth_certificate_expiration_timestamp_seconds{job="berth-operator", certificate_namespace="current", certificate="current"}', values: 100000x200}
      - {series: 'berth_certificate_ca_expiration_timestamp_seconds{job="berth-operator", certificate_namespace="current", certificate="current"}', values: 40000000x200}
      - {series: 'berth_certificate_ready{job="berth-operator", certificate_namespace="awaiting-trust", certificate="awaiting-trust"}', values: 1x200}
      - {series: 'berth_certificate_renewal_timestamp_seconds{job="berth-operator", certificate_namespace="awaiting-trust", certificate="awaiting-trust"}', values: 30000x200}
      - {series: 'berth_certificate_awaiting_trust{job="berth-operator", certificate_namespace="awaiting-trust", certificate="awaiting-trust"}', values: 1x200}
      - {series: 'berth_certificate_awaiting_trust{job="berth-operator", certificate_namespace="current", certificate="current"}', values: 0x200}
      - {series: 'berth_certificate_expiration_timestamp_seconds{job="berth-operator", certificate_namespace="awaiting-trust", certificate="awaiting-trust"}', values: 100000x200}
      - {series: 'berth_certificate_ready{job="berth-operator", certificate_namespace="overdue", certificate="overdue"}', values: 1x200}
      - {series: 'berth_certificate_renewal_timestamp_seconds{job="berth-operator", certificate_namespace="overdue", certificate="overdue"}', values: 5000x200}
      - {series: 'berth_certificate_expiration_timestamp_seconds{job="berth-operator", certificate_namespace="overdue", certificate="overdue"}', values: 100000x200}
      - {series: 'berth_certificate_ca_expiration_timestamp_seconds{job="berth-operator", certificate_namespace="overdue", certificate="overdue"}', values: 30000000x200}
      - {series: 'berth_certificate_ready{job="berth-operator", certificate_namespace="expiring", certificate="expiring"}', values: 1x200}
      - {series: 'berth_certificate_renewal_timestamp_seconds{job="berth-operator", certificate_namespace="expiring", certificate="expiring"}', values: 1000x200}
      - {series: 'berth_certificate_expiration_timestamp_seconds{job="berth-operator", certificate_namespace="expiring", certificate="expiring"}', values: 13000x200}
      - {series: 'berth_certificate_ready{job="berth-operator", certificate_namespace="never-issued", certificate="never-issued"}', values: 0x200}
      - {series: 'berth_scaffold_ready{job="berth-operator", scaffold="ready"}', values: 1x200}
      - {series: 'berth_scaffold_ready{job="berth-operator", scaffold="refused"}', values: 0x200}
      - {series: 'berth_controller_certificate_renewal_timestamp_seconds{job="berth-controller", namespace="overdue"}', values: 1000x200}
      - {series: 'berth_controller_certificate_renewal_timestamp_seconds{job="berth-controller", namespace="due"}', values: 9000x200}
    promql_expr_test:
      - eval_time: 3h
        expr: >-
          count by (alertname, namespace, certificate_namespace, scaffold)
          (ALERTS{alertstate="firing", alertname=~"Berth(.*Certificate|CA|Scaffold|Operator).*"})
        exp_samples:
          - {labels: '{alertname="BerthCertificateNotRenewed", certificate_namespace="overdue"}', value: 1}
          - {labels: '{alertname="BerthCertificateNotRenewed", certificate_namespace="expiring"}', value: 1}
          - {labels: '{alertname="BerthCertificateNotRenewed", certificate_namespace="never-issued"}', value: 1}
          - {labels: '{alertname="BerthCertificateExpiring", certificate_namespace="expiring"}', value: 1}
          - {labels: '{alertname="BerthCAChanging", certificate_namespace="awaiting-trust"}', value: 1}
          - {labels: '{alertname="BerthCANotReplaced", certificate_namespace="overdue"}', value: 1}
          - {labels: '{alertname="BerthScaffoldNotReady", scaffold="refused"}', value: 1}
          - {labels: '{alertname="BerthControllerCertificateNotRenewed", namespace="overdue"}', value: 1}

  - name: an operator that stops after an hour
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{job="berth-operator"}', values: 1x60}
    promql_expr_test:
      - eval_time: 2h
        expr: count by (severity) (ALERTS{alertstate="firing", alertname=~"BerthOperator.*"})
        exp_samples: [{labels: '{severity="warning"}', value: 1}]
      - eval_time: 26h
        expr: count by (severity) (ALERTS{alertstate="firing", alertname=~"BerthOperator.*"})
        exp_samples: [{labels: '{severity="warning"}', value: 1}, {labels: '{severity="critical"}', value: 1}]

  - name: databases that are well, and that are not
    interval: 1m
    input_series:
      - {series: 'berth_postgres_ready{job="berth-operator", postgres="well"}', values: 1x120}
      - {series: 'berth_postgres_healthy{job="berth-operator", postgres="well"}', values: 1x110 0x9}
      - {series: 'berth_postgres_up_to_date{job="berth-operator", postgres="well"}', values: 1x100 0x19}
      - {series: 'berth_postgres_replication_lag_bytes{job="berth-operator", postgres="well", standby="well-1"}', values: 5000000x120}
      - {series: 'berth_postgres_failovers_total{job="berth-operator", postgres="well"}', values: 0x30 1x89}
      - {series: 'berth_postgres_ready{job="berth-operator", postgres="down"}', values: 1x110 0x9}
      - {series: 'berth_postgres_healthy{job="berth-operator", postgres="degraded"}', values: 0x120}
      - {series: 'berth_postgres_up_to_date{job="berth-operator", postgres="held-up"}', values: 0x120}
      - {series: 'berth_postgres_replication_lag_bytes{job="berth-operator", postgres="lagging", standby="lagging-1"}', values: 2000000000x120}
      # The operator's leader has died with the primary, so another serves the series.
      - {series: 'berth_postgres_failovers_total{job="berth-operator", postgres="failed-over", pod="first"}', values: 0x105 stale}
      - {series: 'berth_postgres_failovers_total{job="berth-operator", postgres="failed-over", pod="second"}', values: _x106 1x14}
    promql_expr_test:
      - eval_time: 2h
        expr: count by (alertname, postgres) (ALERTS{alertstate="firing", alertname=~"BerthPostgres.*"})
        exp_samples:
          - {labels: '{alertname="BerthPostgresDown", postgres="down"}', value: 1}
          - {labels: '{alertname="BerthPostgresDegraded", postgres="degraded"}', value: 1}
          - {labels: '{alertname="BerthPostgresChangeHeldUp", postgres="held-up"}', value: 1}
          - {labels: '{alertname="BerthPostgresLagging", postgres="lagging"}', value: 1}
          - {labels: '{alertname="BerthPostgresFailedOver", postgres="failed-over"}', value: 1}
