# A Prometheus rule file. An agent's series are taken by node, so that they outlast its pod.
groups:
  - name: berth-agent
    rules:
      - alert: BerthPoolFilling
        expr: >-
          min by (node, storage_class, directory) (
          berth_agent_disk_free_bytes{job="berth-agent"} < berth_agent_disk_reserve_bytes{job="berth-agent"}
          or berth_agent_disk_free_bytes{job="berth-agent"} < 0.05 * berth_agent_disk_size_bytes{job="berth-agent"}
          or berth_agent_disk_free_bytes{job="berth-agent"} < 0.4 * berth_agent_disk_size_bytes{job="berth-agent"}
          and predict_linear(berth_agent_disk_free_bytes{job="berth-agent"}[1h], 4 * 3600) < 0)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: A node's disk is about to fill, which stops every database on it.
          description: >-
            {{ $labels.directory }} on node {{ $labels.node }} has {{ $value | humanize1024 }}B free. That is less than its reserve or a twentieth of
            it, or will be gone within four hours. Its provisioner enforces no size, so a volume may have outgrown its claim.
      - alert: BerthPoolPromised
        expr: >-
          min by (node, storage_class) (
          berth_agent_disk_promisable_bytes{job="berth-agent"} < 0.05 * berth_agent_disk_size_bytes{job="berth-agent"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Nearly all of a node's disk is used or promised.
          description: >-
            Class {{ $labels.storage_class }} has {{ $value | humanize1024 }}B left for new volumes on node {{ $labels.node }}.
            kubectl berth capacity shows where there is room.
      - alert: BerthDiskUnmeasured
        expr: >-
          berth_agent_class_measured{job="berth-agent"} == 0 or berth_agent_ready{job="berth-agent"} == 0
          or up{job="berth-agent"} == 0 or absent(up{job="berth-agent"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A node gets no new volume, because berth-agent has no current figure for it.
          description: kubectl berth check names the node and the cause. Members that have data there still return to it.
