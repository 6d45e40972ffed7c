{{- include "berth.completeValues" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
