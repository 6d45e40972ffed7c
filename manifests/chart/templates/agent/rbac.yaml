{{- include "berth.completeValues" . -}}
{{- if .Values.agent.enabled -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.agent.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "berth.agent.clusterMetadata" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  # A Role would need the provisioner's namespace to exist.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [local-path-config], verbs: [get]}
  # To check who asks for its metrics.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "berth.agent.clusterMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-agent}
subjects:
  - {kind: ServiceAccount, name: berth-agent, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "berth.agent.metadata" . | nindent 2 }}
rules:
  # The admission policies berth-agent and berth-agent-nodes narrow these writes to its own node.
  - {apiGroups: [storage.k8s.io], resources: [csistoragecapacities], verbs: [list, create, update, delete]}
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [berth-agent], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "berth.agent.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-agent}
subjects:
  - {kind: ServiceAccount, name: berth-agent, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
