apiVersion: v1
kind: Node
metadata:
  name: node-{{.Index}}
  labels:
    topology.kubernetes.io/zone: zone-{{Mod .Index 3}}
status:
  capacity: {cpu: "32", memory: 128Gi, pods: "110"}
  conditions:
    - {type: Ready, status: "True"}
