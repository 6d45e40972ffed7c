# Two databases that compete for room: a member asks for 5 CPUs, so a node with 8 holds one.
#
# A StatefulSet creates each member only once the one before is ready. Berth plans all three when it sees the first and
# keeps their seats. With room for only one database, that one runs whole, and the other waits and holds no volume.
#
# `make sandbox` has room for both. To see them compete, start it with `bin/sandbox/sandbox -nodes-per-zone=1`.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: carts
spec:
  replicas: 3
  selector:
    matchLabels:
      app: carts
  template:
    metadata:
      labels:
        app: carts
    spec:
      schedulerName: berth
      containers:
        - name: database
          image: registry.k8s.io/pause:3.10
          resources:
            requests:
              cpu: "5"
              memory: 8Gi
          volumeMounts:
            - name: data
              mountPath: /data
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: users
spec:
  replicas: 3
  selector:
    matchLabels:
      app: users
  template:
    metadata:
      labels:
        app: users
    spec:
      schedulerName: berth
      containers:
        - name: database
          image: registry.k8s.io/pause:3.10
          resources:
            requests:
              cpu: "5"
              memory: 8Gi
          volumeMounts:
            - name: data
              mountPath: /data
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
