# Not a database: a worker that needs nearly a whole node. Berth places such a pod as the default scheduler would,
# but does not give it the room of a member that is restarting and can run only where its volume is.
# Applied together with all the other examples, it may stay Pending: they can leave no node with 7 CPUs free.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 1
  selector:
    matchLabels:
      app: worker
  template:
    metadata:
      labels:
        app: worker
    spec:
      schedulerName: berth
      containers:
        - name: worker
          image: registry.k8s.io/pause:3.10
          resources:
            requests:
              cpu: "7"
              memory: 4Gi
