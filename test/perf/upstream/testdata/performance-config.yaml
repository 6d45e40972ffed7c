# A template, which the benchmark fills in from its flags.
- name: Groups
  metricsCollectorConfig:
    metrics:
      scheduler_scheduling_algorithm_duration_seconds: []
      scheduler_scheduling_attempt_duration_seconds:
        - {label: result, values: [scheduled]}
  workloadTemplate:
    - opcode: createNodes
      count: {{.Nodes}}
      nodeTemplatePath: testdata/node.yaml
    - opcode: createNamespaces
      prefix: members
      count: 1
    - opcode: createPods
      count: {{.Pods}}
      namespace: members-0
      podTemplatePath: testdata/member.yaml
      templateParams: {berth: {{.Berth}}, volumes: {{.Volumes}}}
      collectMetrics: true
  workloads:
    - name: {{.Nodes}}Nodes_{{.Pods}}Pods
      labels: [performance]
