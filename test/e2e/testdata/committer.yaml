apiVersion: v1
kind: Pod
metadata:
  name: committer-{{.Zone}}
  labels: {app: committer}
spec:
  nodeName: {{.Node}}
  restartPolicy: Never
  terminationGracePeriodSeconds: 0
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: python
      image: {{.Image}}
      command: [python3, -c, {{printf "%q" .Program}}]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      env:
        - {name: NAME, value: {{.Zone}}}
        - name: URI
          valueFrom:
            secretKeyRef: {name: orders-db-app, key: uri}
