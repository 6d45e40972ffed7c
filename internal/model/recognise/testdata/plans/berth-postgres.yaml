apiVersion: berth.dev/v1alpha1
kind: PostgresCluster
metadata: {name: orders-db, namespace: shop}
spec:
  version: "16"
  instances: 3
  storageGB: 100
  storageClassName: local
  nodeSelector: {disk: ssd}
  resources:
    requests: {cpu: 2}
    limits: {cpu: 4, memory: 8Gi}
