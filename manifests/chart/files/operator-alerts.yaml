# A Prometheus rule file. Only the leader serves the metrics of certificates and scaffolds.
groups:
  - name: berth-operator
    rules:
      - alert: BerthCertificateNotRenewed
        expr: >-
          max by (certificate_namespace, certificate) (berth_certificate_renewal_timestamp_seconds{job="berth-operator"}) < time()
          or max by (certificate_namespace, certificate) (berth_certificate_ready{job="berth-operator"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A certificate has not been issued, or is overdue for renewal.
          description: >-
            kubectl get bcert {{ $labels.certificate }} -n {{ $labels.certificate_namespace }} -o wide says why. One that is overdue has up
            to a third of its life left.
      # A quarter of the time between renewal and expiry is a twelfth of the certificate's life.
      - alert: BerthCertificateExpiring
        expr: >-
          max by (certificate_namespace, certificate) (
          berth_certificate_expiration_timestamp_seconds{job="berth-operator"} - time()
          < (berth_certificate_expiration_timestamp_seconds{job="berth-operator"}
          - berth_certificate_renewal_timestamp_seconds{job="berth-operator"}) / 4)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A certificate is about to expire, or has expired.
          description: >-
            kubectl get bcert {{ $labels.certificate }} -n {{ $labels.certificate_namespace }} -o wide says why it is not renewed.
      - alert: BerthCAChanging
        expr: max by (certificate_namespace) (berth_certificate_awaiting_trust{job="berth-operator"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A namespace has a new CA, which clients must trust before it signs.
          description: >-
            Renew any copy of its ca.crt, and restart the programs that read that only at their start.
            kubectl get bcert -n {{ $labels.certificate_namespace }} -o wide says by when.
      - alert: BerthCANotReplaced
        expr: >-
          max by (certificate_namespace) (berth_certificate_ca_expiration_timestamp_seconds{job="berth-operator"}) - time() < 360 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The CA of a namespace has less than a year left, and has not been replaced.
          description: kubectl get bcert -n {{ $labels.certificate_namespace }} -o wide says why.
      - alert: BerthScaffoldNotReady
        expr: max by (scaffold) (berth_scaffold_ready{job="berth-operator"}) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A namespace lacks something that its ServiceScaffold asks for.
          description: kubectl get scaffold {{ $labels.scaffold }} -o wide says what, and why.
      - alert: BerthOperatorHasNoLeader
        expr: absent(leader_election_master_status{job="berth-operator"} == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica of berth-operator is reconciling.
          description: >-
            No certificate is renewed, and the other alerts about certificates cannot fire. Read the logs of berth-operator.
      - alert: BerthOperatorLongDown
        expr: absent(leader_election_master_status{job="berth-operator"} == 1)
        for: 24h
        labels: {severity: critical}
        annotations:
          summary: No certificate has been renewed for a day, and one may expire without another alert.
          description: Read the logs of berth-operator. kubectl get bcert -A says when each certificate expires.
  - name: berth-postgres
    rules:
      - alert: BerthPostgresDown
        expr: max by (postgres_namespace, postgres) (berth_postgres_ready{job="berth-operator"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A PostgresCluster takes no writes.
          description: kubectl get bpg {{ $labels.postgres }} -n {{ $labels.postgres_namespace }} -o wide says why.
      - alert: BerthPostgresDegraded
        expr: max by (postgres_namespace, postgres) (berth_postgres_healthy{job="berth-operator"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A PostgresCluster lacks an instance, and may not survive the loss of another.
          description: kubectl get bpg {{ $labels.postgres }} -n {{ $labels.postgres_namespace }} -o wide says which, and why.
      - alert: BerthPostgresLagging
        expr: max by (postgres_namespace, postgres, standby) (berth_postgres_replication_lag_bytes{job="berth-operator"}) > 2^30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A standby is over 1GiB behind its primary.
          description: See the node, the disk and the log of {{ $labels.standby }}. If it falls too far behind, it must be cloned again.
      - alert: BerthPostgresFailedOver
        expr: >-
          max by (postgres_namespace, postgres) (berth_postgres_failovers_total{job="berth-operator"})
          > min by (postgres_namespace, postgres) (min_over_time(berth_postgres_failovers_total{job="berth-operator"}[30m]))
        for: 0m
        labels: {severity: warning}
        annotations:
          summary: A PostgresCluster has failed over in the last half hour.
          description: kubectl events -n {{ $labels.postgres_namespace }} --for bpg/{{ $labels.postgres }} names the old primary.
      - alert: BerthPostgresChangeHeldUp
        expr: max by (postgres_namespace, postgres) (berth_postgres_up_to_date{job="berth-operator"}) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The spec of a PostgresCluster has not been in force for an hour.
          description: kubectl describe bpg {{ $labels.postgres }} -n {{ $labels.postgres_namespace }} says why, in the condition UpToDate.
