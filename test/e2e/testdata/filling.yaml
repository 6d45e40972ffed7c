# Three members, each of which writes its two claims full before it is ready.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{.Name}}
spec:
  replicas: 3
  podManagementPolicy: {{.Order}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector:
    matchLabels: {app: {{.Name}}}
  template:
    metadata:
      labels: {app: {{.Name}}}
    spec:
      schedulerName: berth
      terminationGracePeriodSeconds: 1
      containers:
        - name: writer
          image: {{.Image}}
          command:
            - sh
            - -ec
            - |
              test -f /data/rows || dd if=/dev/zero of=/data/rows bs=1M count={{.Data}}
              test -f /wal/log || dd if=/dev/zero of=/wal/log bs=1M count={{.WAL}}
              touch /written
              sleep 100000
          readinessProbe:
            exec: {command: [test, -f, /written]}
            periodSeconds: 2
          volumeMounts: [{name: data, mountPath: /data}, {name: wal, mountPath: /wal}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: local-path
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: {{.Data}}Mi}
    - metadata: {name: wal}
      spec:
        storageClassName: local-path
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: {{.WAL}}Mi}
