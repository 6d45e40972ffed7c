{{- include "berth.completeValues" . -}}
{{- if .Values.monitoring.serviceMonitor.enabled -}}
apiVersion: v1
kind: Service
metadata:
  name: berth-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "berth.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 10259, targetPort: https}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: berth-scheduler
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
    {{- with .Values.monitoring.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- include "berth.ofAnotherProject" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "berth.selector" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      interval: {{ .Values.monitoring.serviceMonitor.interval }}
      # Each replica signs its own certificate. So it is sent a token that can only read metrics, and not Prometheus's own.
      tlsConfig: {insecureSkipVerify: true}
      authorization:
        credentials: {name: berth-metrics-reader, key: token}
{{- end }}
