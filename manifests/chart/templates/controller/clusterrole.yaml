{{- include "berth.completeValues" . -}}
{{- if .Values.controller.enabled -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "berth.controller.clusterMetadata" . | nindent 2 }}
rules:
  {{- include "berth.controller.rules" (dict "root" . "kind" "ClusterRole") | trim | nindent 2 }}
  {{- include "berth.commonRules" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "berth.controller.clusterMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-controller}
subjects:
  - {kind: ServiceAccount, name: berth-controller, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
