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
{{- if not .Basic}}
      nodeTemplatePath: testdata/node.yaml
{{- end}}
{{- if .Basic}}
    # These are the steps of upstream's SchedulingBasic: its default nodes, and some pods before those that are measured.
    - opcode: createPods
      count: {{.FirstPods}}
      podTemplatePath: testdata/basic.yaml
      templateParams: {berth: {{.Berth}}}
{{- end}}
    - opcode: createNamespaces
      prefix: members
      count: 1
    - opcode: createPods
      count: {{.Pods}}
      namespace: members-0
      podTemplatePath: testdata/{{if .Basic}}basic{{else}}member{{end}}.yaml
      templateParams: {berth: {{.Berth}}, volumes: {{.Volumes}}}
      collectMetrics: true
  workloads:
    - name: {{.Nodes}}Nodes_{{.Pods}}Pods
      labels: [performance]
