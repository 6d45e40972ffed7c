# A Prometheus rule file. Only the leader serves berth_groups and berth_groups_by_health.
groups:
  - name: berth-controller
    rules:
      - alert: BerthGroupsDown
        expr: sum by (namespace) (berth_groups_by_health{job="berth-controller", scheduler="berth", health="Down"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A database has too few ready members to serve.
          description: >-
            {{ $value }} groups are down. kubectl berth audit -A names them, and kubectl berth explain says why a member is Pending.
      - alert: BerthGroupsDegraded
        expr: sum by (namespace) (berth_groups_by_health{job="berth-controller", scheduler="berth", health="Degraded"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: For an hour, some database has lacked a ready member.
          description: >-
            {{ $value }} groups serve with fewer copies than they should have. kubectl berth audit -A names them.
      - alert: BerthGroupsAtRisk
        expr: sum by (namespace) (berth_groups{job="berth-controller", scheduler="berth", verdict="AtRisk"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A database does not survive a loss that it should.
          description: >-
            {{ $value }} groups are at risk. kubectl berth audit -A names them, and the members to move.
            A scale-down can cause this, if the operator removes members in no known order.
      - alert: BerthNodeRequestUnmet
        expr: >-
          sum by (namespace) (berth_node_requests{job="berth-controller", state=~"Queued|GaveUp|Failed"}) > 0
          or sum by (namespace) (increase(berth_node_request_attempts_total{job="berth-controller", outcome="Unmet"}[30m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A member of a database needs a new node, and is not getting one.
          description: >-
            Its pod has a NodeRequestUnmet or FailedToRequestNode event, and kubectl berth explain says more. Check the autoscaler's limits, the zones of its node pools,
            and whether the disks of its nodes are large enough.
      - alert: BerthMoveStalled
        expr: sum by (namespace) (berth_moves{job="berth-controller", phase=~"Stalled|Undoing"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A member that was moved has not become ready, so its database lacks a copy.
          description: >-
            kubectl get membermoves -A -o wide names the move, and says what it waits for. Its old volumes are kept, and
            kubectl berth move --undo gives them back.
      - alert: BerthControllerCertificateNotRenewed
        expr: max by (namespace) (berth_controller_certificate_renewal_timestamp_seconds{job="berth-controller"}) < time()
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: The certificate of Berth's webhooks and API is overdue for renewal.
          description: It has up to half of its life left. The log of berth-controller says which write is refused.
      - alert: BerthControllerHasNoLeader
        expr: absent(leader_election_master_status{job="berth-controller"} == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica of berth-controller is reconciling.
          description: >-
            Scheduling goes on, but placeholders are neither made nor removed, and budgets and policy status grow stale.
            No node is asked for, and new local volumes are not protected from autoscalers.
            Read the logs of berth-controller. To free the room that placeholders keep, delete the pods labelled
            app.kubernetes.io/component=seat in its namespace.
