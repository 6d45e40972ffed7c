{{- include "berth.completeValues" . -}}
{{- with .Values.databasePriorityClass }}
{{- if .create -}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ .name | quote }}
  labels:
    app.kubernetes.io/name: berth
  annotations:
    # A pod that names a missing class cannot be created, so removing it would stop every member at its next restart.
    {{- include "berth.kept" $ | nindent 4 }}
value: {{ int .value }}
description: For database members, so that one returning to its data can preempt the pods that took its place.
{{- end }}
{{- end }}
