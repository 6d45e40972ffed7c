# For berth-operator. Only the name and the team are needed: docs/reference/api.md has the defaults.
apiVersion: berth.dev/v1alpha1
kind: ServiceScaffold
metadata:
  name: orders
spec:
  team: payments
  namespace:
    labels: {pod-security.kubernetes.io/enforce: restricted}
  quota:
    hard: {requests.cpu: 64, requests.storage: 4Ti}
  limitRange:
    defaultRequests: {memory: 256Mi}
    maxClaim: 1Ti
  network:
    allowFrom: [checkout, monitoring]
  placement:
    survive: topology.kubernetes.io/zone
  catalog:
    description: Takes and stores orders.
    system: shop
