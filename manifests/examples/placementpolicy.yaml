# What the database of statefulset.yaml must survive. A policy is optional, and so is each of its fields.
# It needs the CRD in manifests/crds, which `make sandbox` installs.
apiVersion: berth.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: db
spec:
  # The member pods, in this namespace. An empty selector picks them all.
  selector:
    matchLabels:
      app: db
  # What it needs in order to serve: Majority (etcd, Galera), AnyCopy (a primary with standbys) or Sharded (brokers).
  quorum: Majority
  # Without this line, Berth does the best that the nodes allow: on two zones, 2/1 and a warning. With it, the third
  # member waits for a third zone. Set it where nodes are added on demand.
  survive: topology.kubernetes.io/zone
  # Preferred turns every cap into a preference: the override for an outage.
  enforcement: Required
  # How many members must fit before the first volume is made: Quorum, All or Any.
  start: All
