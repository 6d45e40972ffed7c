{{- include "berth.completeValues" . -}}
{{- $monitor := .Values.monitoring.serviceMonitor }}
{{- if and .Values.controller.enabled (or $monitor.enabled (include "berth.controller.issuer" .)) -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.controller.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "berth.controller.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8443, targetPort: metrics}
    {{- if .Values.controller.webhooks.enabled }}
    - {name: webhooks, port: 443, targetPort: webhooks}
    {{- end }}
    {{- if .Values.controller.api.enabled }}
    - {name: api, port: 6443, targetPort: api}
    {{- end }}
{{- if $monitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: berth-controller
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.controller.labels" . | nindent 4 }}
    {{- with $monitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- include "berth.ofAnotherProject" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "berth.controller.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      scheme: https
      interval: {{ $monitor.interval }}
      tlsConfig: {insecureSkipVerify: true}
      authorization:
        credentials: {name: berth-metrics-reader, key: token}
{{- end }}
{{- end }}
