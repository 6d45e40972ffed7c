{{- include "berth.completeValues" . -}}
{{- if .Values.monitoring.serviceMonitor.enabled -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-metrics-reader
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
{{- /* Kubernetes deletes a token whose account does not exist, and Helm creates accounts before Secrets. */}}
apiVersion: v1
kind: Secret
metadata:
  name: berth-metrics-reader
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: berth-metrics-reader
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-metrics-reader
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-metrics-reader
  labels:
    {{- include "berth.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-metrics-reader}
subjects:
  - {kind: ServiceAccount, name: berth-metrics-reader, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
