# A database of three members. Berth puts them in three zones, on nodes where their volumes fit, and keeps a member's
# room while it restarts. It needs no affinity or spread rule.
#
#   kubectl apply -f manifests/examples/statefulset.yaml
#   kubectl get pods -l app=db -o wide
#
# The claims use the default storage class, which should have volumeBindingMode: WaitForFirstConsumer.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  replicas: 3
  selector:
    matchLabels:
      app: db
  template:
    metadata:
      labels:
        app: db
    spec:
      schedulerName: berth # The only line that Berth needs.
      containers:
        - name: database
          image: registry.k8s.io/pause:3.10 # Stands in for your database.
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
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
