# One member of three that an operator would make, with its claim.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{.Name}}
spec:
  storageClassName: {{.Class}}
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{.Name}}
  labels: {app: etcd, berth.dev/group: etcd}
  annotations: {berth.dev/members: "3"}
spec:
  schedulerName: {{or .Scheduler "berth"}}
  containers:
    - name: idle
      image: {{.Image}}
      volumeMounts: [{name: data, mountPath: /data}]
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: {{.Name}}}
