# Three nodes in three zones. In namespace shop, two members of a group of three share a node. In namespace billing there
# is a group of one.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: billing}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - apiVersion: v1
    kind: Node
    metadata: {name: a1, labels: {kubernetes.io/hostname: a1, topology.kubernetes.io/zone: a}}
    status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Node
    metadata: {name: b1, labels: {kubernetes.io/hostname: b1, topology.kubernetes.io/zone: b}}
    status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Node
    metadata: {name: c1, labels: {kubernetes.io/hostname: c1, topology.kubernetes.io/zone: c}}
    status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata: {namespace: shop, name: db-0, labels: {berth.dev/group: db}, annotations: {berth.dev/members: "3"}}
    spec: {nodeName: a1, containers: [{name: main, image: db}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata: {namespace: shop, name: db-1, labels: {berth.dev/group: db}, annotations: {berth.dev/members: "3"}}
    spec: {nodeName: a1, containers: [{name: main, image: db}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata: {namespace: shop, name: db-2, labels: {berth.dev/group: db}, annotations: {berth.dev/members: "3"}}
    spec: {nodeName: b1, containers: [{name: main, image: db}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
  - apiVersion: v1
    kind: Pod
    metadata: {namespace: billing, name: ledger-0, labels: {berth.dev/group: ledger}, annotations: {berth.dev/members: "1"}}
    spec: {nodeName: c1, containers: [{name: main, image: db}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
