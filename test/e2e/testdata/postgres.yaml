apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: pg
spec:
  instances: {{.Instances}}
  schedulerName: {{or .Scheduler "berth"}}
  imageName: {{.Image}}
  # A session that a test leaves waiting would hold up the shutdown for three minutes.
  smartShutdownTimeout: 10
  resources:
    requests: {cpu: 200m}
  {{- if .Synchronous}}
  postgresql:
    # A commit is acknowledged once a standby has it too.
    synchronous: {method: any, number: 1}
  {{- end}}
  storage: {size: 1Gi, storageClass: {{.Class}}}
  walStorage: {size: 1Gi, storageClass: {{.Class}}}
