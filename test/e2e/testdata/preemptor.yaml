# A pod that outranks any database, and fits one node only if an instance there is evicted.
apiVersion: v1
kind: Pod
metadata:
  name: preemptor
  labels: {app: preemptor}
spec:
  schedulerName: berth
  priorityClassName: berth-database
  nodeSelector: {kubernetes.io/hostname: {{.Host}}}
  containers:
    - name: idle
      image: {{.Image}}
      resources:
        requests: {cpu: "{{.CPU}}"}
