# Two databases whose members each have two volumes, 160Gi together. A 200Gi disk of `make sandbox` holds one member.
#
# A CSI driver publishes its free space late, so a disk that has just been promised still looks empty. Berth adds up a
# member's claims and subtracts those in flight. Otherwise a second member could get its wal volume on that disk, and
# be tied to a node where its data volume will never fit.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: events
spec:
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: events
  template:
    metadata:
      labels:
        app: events
    spec:
      schedulerName: berth
      containers:
        - name: database
          image: registry.k8s.io/pause:3.10
          resources:
            requests:
              cpu: "1"
              memory: 4Gi
          volumeMounts:
            - name: data
              mountPath: /data
            - name: wal
              mountPath: /wal
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 120Gi
    - metadata:
        name: wal
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 40Gi
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: metrics
spec:
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app: metrics
  template:
    metadata:
      labels:
        app: metrics
    spec:
      schedulerName: berth
      containers:
        - name: database
          image: registry.k8s.io/pause:3.10
          resources:
            requests:
              cpu: "1"
              memory: 4Gi
          volumeMounts:
            - name: data
              mountPath: /data
            - name: wal
              mountPath: /wal
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 120Gi
    - metadata:
        name: wal
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 40Gi
