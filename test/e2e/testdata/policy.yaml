apiVersion: berth.dev/v1alpha1
kind: PlacementPolicy
metadata:
  name: misspelt
spec:
  levels: [topology.kubernetes.io/zoen, kubernetes.io/hostname]
