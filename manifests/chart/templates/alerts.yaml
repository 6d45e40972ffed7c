{{- include "berth.completeValues" . -}}
{{- if .Values.monitoring.alerts.enabled -}}
{{- $groups := (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- if .Values.controller.enabled }}
{{- $groups = concat $groups (.Files.Get "files/controller-alerts.yaml" | fromYaml).groups }}
{{- end }}
{{- if .Values.agent.enabled }}
{{- $groups = concat $groups (.Files.Get "files/agent-alerts.yaml" | fromYaml).groups }}
{{- end }}
{{- if .Values.operator.enabled }}
{{- $groups = concat $groups (.Files.Get "files/operator-alerts.yaml" | fromYaml).groups }}
{{- end }}
{{- /* An AlertmanagerConfig routes only the alerts of its own namespace. One that fires on an absence has no series to take that from. */}}
{{- range $groups }}
{{- range .rules }}
{{- $_ := set .labels "namespace" $.Release.Namespace }}
{{- end }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: berth-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
    {{- with .Values.monitoring.alerts.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- include "berth.ofAnotherProject" . | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
