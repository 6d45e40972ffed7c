{{- if .Values.monitoring.alerts.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: berth-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
    {{- with .Values.monitoring.alerts.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    {{- (.Files.Get "files/alerts.yaml" | fromYaml).groups | toYaml | nindent 4 }}
    {{- if .Values.controller.enabled }}
    {{- (.Files.Get "files/controller-alerts.yaml" | fromYaml).groups | toYaml | nindent 4 }}
    {{- end }}
{{- end }}
