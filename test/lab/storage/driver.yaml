# The directory driver, deployed as node-local drivers are: a provisioner beside it on every node, and one resizer.
apiVersion: v1
kind: Namespace
metadata:
  name: berth-lab-storage
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: dir.lab.berth.dev}
spec: {attachRequired: false, storageCapacity: true, fsGroupPolicy: File}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: dircsi, namespace: berth-lab-storage}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-lab-storage}
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumeclaims/status], verbs: [get, list, watch, update, patch]}
  - {apiGroups: [""], resources: [events], verbs: [create, update, patch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, volumeattributesclasses], verbs: [get, list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [csistoragecapacities], verbs: [get, list, watch, create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-lab-storage}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-lab-storage}
subjects: [{kind: ServiceAccount, name: dircsi, namespace: berth-lab-storage}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: dircsi, namespace: berth-lab-storage}
spec:
  selector:
    matchLabels: {app: dircsi}
  template:
    metadata:
      labels: {app: dircsi}
    spec:
      serviceAccountName: dircsi
      priorityClassName: system-node-critical
      containers:
        - name: driver
          image: $IMAGE
          args: [--name=dir.lab.berth.dev, --node=$(NODE_NAME), --dir=/volumes, --socket=/registry/dircsi.sock]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          securityContext: {privileged: true}
          volumeMounts:
            - {name: registry, mountPath: /registry}
            - {name: volumes, mountPath: /volumes}
            - {name: pods, mountPath: /var/lib/kubelet/pods, mountPropagation: Bidirectional}
        # Its intervals and rate limits are upstream's defaults, since they decide how late a figure can be.
        - name: provisioner
          image: $IMAGE
          command: [/csi-provisioner]
          args: [--csi-address=/registry/dircsi.sock, --node-deployment, --strict-topology, --enable-capacity]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          volumeMounts:
            - {name: registry, mountPath: /registry}
      volumes:
        - {name: registry, hostPath: {path: /var/lib/kubelet/plugins_registry, type: Directory}}
        - {name: pods, hostPath: {path: /var/lib/kubelet/pods, type: Directory}}
        - {name: volumes, hostPath: {path: /var/lib/dircsi, type: DirectoryOrCreate}}
---
# The resizer asks its copy of the driver only what that can do. The kubelet has the real one grow the volume.
apiVersion: apps/v1
kind: Deployment
metadata: {name: resizer, namespace: berth-lab-storage}
spec:
  selector:
    matchLabels: {app: resizer}
  template:
    metadata:
      labels: {app: resizer}
    spec:
      serviceAccountName: dircsi
      containers:
        - name: driver
          image: $IMAGE
          args: [--name=dir.lab.berth.dev, --socket=/socket/dircsi.sock]
          volumeMounts: [{name: socket, mountPath: /socket}]
        - name: resizer
          image: $IMAGE
          command: [/csi-resizer]
          args: [--csi-address=/socket/dircsi.sock]
          volumeMounts: [{name: socket, mountPath: /socket}]
      volumes:
        - {name: socket, emptyDir: {}}
