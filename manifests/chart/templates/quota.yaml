{{- include "berth.completeValues" . -}}
{{- /* In kube-system none is needed, and it would limit the cluster's own pods. */ -}}
{{- if and .Values.priorityQuota (hasPrefix "system-" (.Values.priorityClassName | default "")) (ne .Release.Namespace "kube-system") -}}
apiVersion: v1
kind: ResourceQuota
metadata:
  name: berth-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
spec:
  # Some clusters admit critical pods outside kube-system only where a quota covers them. It is not meant to be reached,
  # even by another chart's DaemonSet in this namespace.
  hard: {pods: 1G}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName | quote }}]}
{{- end }}
