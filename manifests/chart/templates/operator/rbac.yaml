{{- include "berth.completeValues" . -}}
{{- if .Values.operator.enabled -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.operator.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "berth.operator.clusterMetadata" . | nindent 2 }}
rules:
  {{- include "berth.operator.rules" (dict "root" . "kind" "ClusterRole") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "berth.operator.clusterMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-operator}
subjects:
  - {kind: ServiceAccount, name: berth-operator, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "berth.operator.metadata" . | nindent 2 }}
rules:
  {{- include "berth.operator.rules" (dict "root" . "kind" "Role") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "berth.operator.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-operator}
subjects:
  - {kind: ServiceAccount, name: berth-operator, namespace: {{ .Release.Namespace | quote }}}
---
# Whoever may write a namespace's Secrets and run its pods may ask for certificates and databases there.
# No such role has ServiceScaffolds, which set quotas.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-operator-editor
  labels:
    {{- include "berth.operator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - {apiGroups: [berth.dev], resources: [certificates, postgresclusters], verbs: [create, update, patch, delete, deletecollection]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-operator-viewer
  labels:
    {{- include "berth.operator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [berth.dev], resources: [certificates, postgresclusters], verbs: [get, list, watch]}
{{- end }}
