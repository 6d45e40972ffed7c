# A plain etcd. Without Zones, schedulerName is all that it says about its placement.
apiVersion: v1
kind: Service
metadata:
  name: {{.Name}}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: {{.Name}}}
  ports: [{name: peer, port: 2380}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{.Name}}
spec:
  replicas: 3
  serviceName: {{.Name}}
  podManagementPolicy: Parallel # No member is ready until it has a peer.
  selector:
    matchLabels: {app: {{.Name}}}
  template:
    metadata:
      labels: {app: {{.Name}}}
    spec:
      schedulerName: berth
      {{- with .Zones}}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: topology.kubernetes.io/zone
                    operator: In
                    values: [{{range .}}"{{.}}", {{end}}]
      {{- end}}
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      containers:
        - name: etcd
          image: {{.Image}}
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: DOMAIN, value: "{{.Name}}.$(NAMESPACE).svc.cluster.local"}
          args:
            - --name=$(POD)
            - --data-dir=/data/etcd
            - --listen-client-urls=http://0.0.0.0:2379
            - --listen-peer-urls=http://0.0.0.0:2380
            - --advertise-client-urls=http://$(POD).$(DOMAIN):2379
            - --initial-advertise-peer-urls=http://$(POD).$(DOMAIN):2380
            - --initial-cluster={{range $i := 3}}{{if $i}},{{end}}{{$.Name}}-{{$i}}=http://{{$.Name}}-{{$i}}.$(DOMAIN):2380{{end}}
          readinessProbe:
            httpGet: {path: /readyz, port: 2379}
            periodSeconds: 2
          resources:
            requests: {cpu: "{{or .CPU "50m"}}"}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: {{.Class}}
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
