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
