{{- include "berth.completeValues" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-scheduler
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  # What any scheduler watches.
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, services]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceslices]
    verbs: [list, watch]
  # No namespace's seats may exceed its quota.
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list, watch]
  # Placing a pod, or saying why not.
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # Preemption.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  # Kubernetes' own gangs, under the feature gates GenericWorkload and CompositePodGroup.
  - apiGroups: [scheduling.k8s.io]
    resources: [compositepodgroups, podgroups]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [compositepodgroups/status, podgroups/status]
    verbs: [patch, update]
  # Binding volumes.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [update]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get]
  # Allocating devices, for pods that claim them.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get, create, update, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/binding, resourceclaims/status]
    verbs: [update, patch]
  - apiGroups: [""]
    resources: [pods/finalizers]
    verbs: [update]
  {{- if and .Values.controller.enabled .Values.controller.moves.enabled }}
  # Keeping room for a member that is to be moved, and saying so.
  - apiGroups: [berth.dev]
    resources: [membermoves]
    verbs: [list, watch]
  - apiGroups: [berth.dev]
    resources: [membermoves/status]
    verbs: [update, patch]
  {{- end }}
  {{- include "berth.commonRules" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-scheduler
  labels:
    {{- include "berth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-scheduler}
subjects:
  - {kind: ServiceAccount, name: berth-scheduler, namespace: {{ .Release.Namespace | quote }}}
