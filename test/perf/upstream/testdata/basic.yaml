# An ordinary pod, of the size that upstream's SchedulingBasic has.
apiVersion: v1
kind: Pod
metadata:
  generateName: ordinary-
spec:
{{- if .berth}}
  schedulerName: berth
{{- end}}
  containers:
    - name: ordinary
      image: example.invalid/ordinary
      ports: [{containerPort: 80}]
      resources:
        requests: {cpu: 100m, memory: 500Mi}
        limits: {cpu: 100m, memory: 500Mi}
