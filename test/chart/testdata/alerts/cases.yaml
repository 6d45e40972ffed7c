# For promtool test rules.
rule_files: [alerts.yaml, controller-alerts.yaml, agent-alerts.yaml]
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
