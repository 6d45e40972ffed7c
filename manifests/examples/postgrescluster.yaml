# For berth-operator: a PostgreSQL with a primary and two standbys. Only the first three fields are needed.
apiVersion: berth.dev/v1alpha1
kind: PostgresCluster
metadata:
  name: orders-db
spec:
  version: "16"
  instances: 3
  storageGB: 100
  database: orders
  owner: orders
  resources:
    requests: {cpu: 2, memory: 8Gi}
    limits: {memory: 8Gi}
  parameters:
    log_min_duration_statement: 500ms
    max_connections: 200
