# docs/reference/chart.md is generated from this file, so each value needs a comment above it.

image:
  # Where you pushed Berth's image. It is required, since no image is published: `make image push IMAGE=...` builds and pushes one.
  repository: ""
  # The image's tag. The default is the chart's appVersion.
  tag: ""
  # The image's digest, such as `sha256:0123...`. If it is set, it decides what is pulled.
  digest: ""
  # When the kubelet pulls the image.
  pullPolicy: IfNotPresent
  # The names of Secrets in the release's namespace with which to pull it.
  pullSecrets: []

# What applies where no PlacementPolicy sets a field. It has the fields of a policy's spec, without the selector.
defaultPolicy: {}
# Recognisers of operators to add, replace or disable. One that reads a size needs `list` and `watch` in `rbac.extraRules`.
recognisers: []
# The keys of further taints that say how a node is today, and not what it is for, such as `example.com/warming-up` or
# `example.com/*`. A member waits for a node that has one. Berth knows the usual ones.
passingTaints: []
# How long the members of a new group wait for each other.
permitTimeout: 1m
# How long room is kept for a member that has no pod.
seatTimeout: 10m
# How long a pod waits for its volumes to be provisioned.
bindTimeoutSeconds: 600
leaderElection:
  # A standby scheduler, controller or operator takes over about this long after the leader dies.
  leaseDuration: 15s
  # A leader exits if it cannot renew its lease for this long and two minutes more. It writes nothing once the lease has run out.
  renewDeadline: 10s
  # How often a replica tries to take or renew the lease.
  retryPeriod: 2s
flowSchema:
  # Whether to create a FlowSchema that has the API server treat Berth's leases as it does the control plane's.
  create: true
# More flags for the scheduler, such as `--v=4` or `--logging-format=json`.
extraArgs: []

rbac:
  # Rules to add to the ClusterRoles of the scheduler and the controller.
  extraRules: []

# The scheduler's replicas. One schedules, and the others stand by with warm caches.
replicas: 2
resources:
  # The scheduler's requests. `resources.limits` is not set, because its memory grows with the cluster's pods and volumes,
  # and a scheduler that is killed at a limit places nothing.
  requests:
    cpu: 100m
    memory: 256Mi
# The PriorityClass of Berth's pods, or null for none.
priorityClassName: system-cluster-critical
# Whether to create a ResourceQuota for that class. Some clusters admit critical pods outside kube-system only under one.
priorityQuota: true
# The node selector of the pods of the scheduler, the controller and the operator.
nodeSelector:
  kubernetes.io/os: linux
# The tolerations of the pods of the scheduler, the controller and the operator.
tolerations: []
# The affinity of the pods of the scheduler, the controller and the operator.
affinity: {}
# More labels for Berth's pods.
podLabels: {}
# More annotations for Berth's pods.
podAnnotations: {}

# See docs/concepts/controller.md.
controller:
  # Whether to run the controller. It keeps a restarting member's room from the default scheduler, writes the status of
  # policies, keeps disruption budgets, and works with your autoscaler.
  enabled: true
  # The autoscaler to ask for members' nodes, and to keep from their data: `Karpenter`, `ClusterAutoscaler`, `None`, or `Auto` to
  # find out. Name it if it is hosted and `kubectl berth check` finds no sign of it.
  autoscaler: Auto
  # The controller's replicas. One reconciles, and all serve the webhooks and the API.
  replicas: 2
  resources:
    # The controller's requests. You can also set `controller.resources.limits`.
    requests:
      cpu: 50m
      memory: 128Mi
  # More flags for the controller, such as `--v=2` or `--placeholder-image=...`.
  extraArgs: []
  moves:
    # Whether to carry out MemberMoves, which delete members' claims where a policy allows that. Without it, the controller has no
    # permission to evict a pod, delete a claim or change a volume.
    enabled: false
    # The most moves that run at one time in the whole cluster.
    maxAtOnce: 5
    # The most that run at one time in one namespace.
    maxPerNamespace: 3
  webhooks:
    # Whether to hand members to Berth in namespaces labelled `berth.dev/schedule=enabled`, and to warn of policies that cannot be met.
    enabled: false
    # The port of the webhooks. The API server must be able to reach it on the controller's pods.
    port: 9443
  api:
    # Whether to serve `kubectl get replicagroups`. While that API is unavailable, no namespace in the cluster can finish being deleted.
    enabled: false
    # The port of that API. The API server must be able to reach it on the controller's pods.
    port: 9444
  certificates:
    # Who issues the certificate for the webhooks and the API. `berth` needs no other install.
    issuer: berth
    # How long a certificate lasts. It is renewed halfway.
    lifetime: 2160h

# See docs/concepts/agent.md.
agent:
  # Whether to run berth-agent on each node. It publishes the free disk of local-path, OpenEBS hostpath and their kind, which
  # publish none. Its pods have a hostPath volume, so the namespace must admit that.
  enabled: false
  # How much of each file system is never promised: a share, or a size such as `20Gi`.
  reserve: 15%
  # Where storage classes make their volumes, such as `{fast: [/mnt/fast]}`. Those of local-path and OpenEBS are found without.
  directories: {}
  # The namespaces in which to look for local-path's ConfigMap, `local-path-config`.
  localPathNamespaces: [kube-system, local-path-storage]
  # The node's directories to mount, read-only. They must hold the classes' directories. The kubelet makes one that is missing.
  hostPaths: [/]
  # Whether to run as root with the capability DAC_OVERRIDE, in order to see how much volumes hold that are closed to other users.
  # Without it, what they hold counts twice. It needs `agent.hostPaths` to name only the classes' directories.
  readPrivateVolumes: false
  resources:
    # The agent's requests. You can also set `agent.resources.limits`.
    requests:
      cpu: 10m
      memory: 48Mi
  # The node selector of the agent's pods. A node without an agent gets no new volume of a class that is measured elsewhere.
  nodeSelector:
    kubernetes.io/os: linux
  # The tolerations of the agent's pods.
  tolerations:
    - operator: Exists
  # More flags for the agent, such as `--interval=10s`.
  extraArgs: []

# See docs/concepts/berth-operator.md.
operator:
  # Whether to run berth-operator, and to install its CRDs. It keeps the namespace of each ServiceScaffold, the Secret of each
  # Certificate, and the database of each PostgresCluster. It may read every Secret in the cluster.
  enabled: false
  # The operator's replicas. One reconciles, and the others stand by.
  replicas: 2
  # The namespace of the ConfigMap `berth-catalog`, such as that of Backstage. The default is Berth's own.
  catalogNamespace: ""
  # The image of a PostgresCluster that names none, with its tag. The default is Berth's own, with `-postgres` after the repository.
  postgresImage: ""
  resources:
    # The operator's requests. You can also set `operator.resources.limits`.
    requests:
      cpu: 20m
      memory: 64Mi
  # More flags for the operator, such as `--v=2`.
  extraArgs: []

crds:
  # Whether to install Berth's CRDs. They are upgraded with the release, and stay after an uninstall.
  create: true

databasePriorityClass:
  # Whether to create a PriorityClass for database pods to name, so that a returning member can preempt the pod that took its
  # place. It stays after an uninstall.
  create: true
  # The name of that class.
  name: berth-database
  # The priority of that class.
  value: 1000000

monitoring:
  serviceMonitor:
    # Whether to create ServiceMonitors, which need the Prometheus Operator. They come with Services, and with a token that may
    # only read metrics.
    enabled: false
    # How often Prometheus scrapes.
    interval: 30s
    # The labels by which your Prometheus selects ServiceMonitors.
    labels: {}
  alerts:
    # Whether to create a PrometheusRule. Like the dashboard, it expects the jobs `berth-scheduler`, `berth-controller`,
    # `berth-agent` and `berth-operator`, as the ServiceMonitors name them.
    enabled: false
    # The labels by which your Prometheus selects rules.
    labels: {}
  dashboard:
    # Whether to create a ConfigMap for Grafana's dashboard sidecar.
    enabled: false
    # The labels by which that sidecar selects ConfigMaps.
    labels:
      grafana_dashboard: "1"
