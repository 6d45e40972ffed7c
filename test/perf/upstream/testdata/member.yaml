apiVersion: v1
kind: Pod
metadata:
  name: member-{{.Index}}
  labels:
    berth.dev/group: db{{DivideInt .Index 3}}
  annotations:
    berth.dev/members: "3"
spec:
  containers:
    - name: database
      image: example.invalid/database
      resources:
        requests: {cpu: 500m, memory: 1000Mi}
{{- if .volumes}}
  volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-{{.Index}}
{{- end}}
{{- if .berth}}
  schedulerName: berth
{{- else}}
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels:
              berth.dev/group: db{{DivideInt .Index 3}}
  topologySpreadConstraints:
    - topologyKey: topology.kubernetes.io/zone
      maxSkew: 1
      whenUnsatisfiable: DoNotSchedule
      labelSelector:
        matchLabels:
          berth.dev/group: db{{DivideInt .Index 3}}
{{- end}}
