# For berth-operator: a certificate for a database in the namespace orders, and one with which a client logs in to it.
apiVersion: berth.dev/v1alpha1
kind: Certificate
metadata:
  name: db
  namespace: orders
spec:
  secretName: db-tls
  dnsNames: [db.orders.svc, "*.db.orders.svc"]
---
apiVersion: berth.dev/v1alpha1
kind: Certificate
metadata:
  name: reports
  namespace: orders
spec:
  secretName: reports-tls
  commonName: reports
  duration: 720h
