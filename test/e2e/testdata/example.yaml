# The StatefulSet db of the runbooks. Its members do nothing.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  replicas: {{or .Replicas 3}}
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      schedulerName: {{or .Scheduler "berth"}}
      containers:
        - name: idle
          image: {{.Image}}
          resources:
            requests: {cpu: 50m}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: {{.Class}}
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
