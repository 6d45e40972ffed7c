{{- include "berth.completeValues" . -}}
{{- if .Values.controller.enabled -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "berth.controller.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "berth.controller.metadata" . | nindent 2 }}
rules:
  {{- include "berth.controller.rules" (dict "root" . "kind" "Role") | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "berth.controller.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-controller}
subjects:
  - {kind: ServiceAccount, name: berth-controller, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
