# A Prometheus rule file. Only the leader serves berth_groups.
groups:
  - name: berth-controller
    rules:
      - alert: BerthGroupsAtRisk
        expr: sum by (namespace) (berth_groups{job="berth-controller", scheduler="berth", verdict="AtRisk"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A database does not survive a loss that it should.
          description: >-
            {{ $value }} groups are at risk. kubectl berth audit -A names them, and the members to move.
            A scale-down can cause this, if the operator removes members in no known order.
      - alert: BerthControllerHasNoLeader
        expr: absent(leader_election_master_status{job="berth-controller"} == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica of berth-controller is reconciling.
          description: >-
            Scheduling goes on, but placeholders are neither made nor removed, and budgets and policy status grow stale.
            Read the logs of berth-controller. To free the room that placeholders keep, delete the pods labelled
            app.kubernetes.io/component=seat in its namespace.
