# Three members that do nothing, each with 10Gi of disk in two claims.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{.Name}}
spec:
  replicas: 3
  podManagementPolicy: {{or .Order "OrderedReady"}}
  selector:
    matchLabels: {app: {{.Name}}}
  template:
    metadata:
      labels: {app: {{.Name}}}
    spec:
      {{- with .Scheduler}}
      schedulerName: {{.}}
      {{- end}}
      containers:
        - name: idle
          image: {{.Image}}
          volumeMounts: [{name: data, mountPath: /data}, {name: wal, mountPath: /wal}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: {{.Class}}
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 8Gi}
    - metadata: {name: wal}
      spec:
        storageClassName: {{.Class}}
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
