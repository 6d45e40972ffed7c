# Pods of the default scheduler, at the members' own priority, that take any room that comes free.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: filler
spec:
  replicas: {{.Replicas}}
  selector:
    matchLabels: {app: filler}
  template:
    metadata:
      labels: {app: filler}
    spec:
      containers:
        - name: idle
          image: {{.Image}}
          resources:
            requests: {cpu: "{{.CPU}}"}
