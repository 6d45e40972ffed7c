image:
  # Required. No image is published: `make image push IMAGE=...` builds and pushes one.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  # Such as sha256:0123..., which then decides what is pulled.
  digest: ""
  pullPolicy: IfNotPresent
  # The names of Secrets in the release's namespace.
  pullSecrets: []

# A PlacementPolicy's spec without the selector, for the members that no policy selects.
# Where nodes come on demand, set `survive: topology.kubernetes.io/zone`.
defaultPolicy: {}
# Operators to add, replace or disable. One that reads a size needs list and watch in rbac.extraRules.
recognisers: []
# How long the members of a new group wait for each other.
permitTimeout: 1m
# How long room is kept for a member that has no pod.
seatTimeout: 10m
# How long a pod waits for its volumes to be provisioned.
bindTimeoutSeconds: 600
# A standby takes over about leaseDuration after the leader dies.
leaderElection:
  leaseDuration: 15s
  renewDeadline: 10s
  retryPeriod: 2s
# More of kube-scheduler's flags, such as --v=4 or --logging-format=json.
extraArgs: []

rbac:
  # Added to the ClusterRoles of the scheduler and the controller.
  extraRules: []

# One replica schedules, and the others stand by with warm caches.
replicas: 2
# Memory grows with the cluster's pods and volumes, and a scheduler killed at a limit places nothing, so none is set.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
# This and the values down to podAnnotations are for the controller's pods too.
priorityClassName: system-cluster-critical
# Some clusters admit critical pods outside kube-system only where a ResourceQuota covers them.
priorityQuota: true
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}

# Keeps a restarting member's room from the default scheduler, policy status and disruption budgets: see docs/controller.md.
controller:
  enabled: true
  # One replica reconciles, and all serve the webhooks and the API.
  replicas: 2
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
  # More flags, such as --v=2 or --placeholder-image=...
  extraArgs: []
  # Hands members to Berth in namespaces labelled berth.dev/schedule=enabled, and warns of policies that cannot be met.
  webhooks:
    enabled: false
    # The API server must be able to reach this port of the pods.
    port: 9443
  # kubectl get replicagroups. While it is unavailable, no namespace in the cluster can finish being deleted.
  api:
    enabled: false
    port: 9444
  # For the webhooks and the API.
  certificates:
    # berth, which needs no other install, or cert-manager.
    issuer: berth
    # A certificate is renewed halfway through it.
    lifetime: 2160h

crds:
  # The PlacementPolicy CRD. It is upgraded with the release, and stays after an uninstall.
  create: true

# For database pods to name, so that a returning member can preempt what took its place. It stays after an uninstall.
databasePriorityClass:
  create: true
  name: berth-database
  value: 1000000

# The labels are those by which your Prometheus or Grafana selects such objects.
monitoring:
  # Needs the Prometheus Operator. Comes with Services, and a token that may only read metrics.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  # A PrometheusRule. Like the dashboard, it expects the jobs berth-scheduler and berth-controller, as the ServiceMonitors give.
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
