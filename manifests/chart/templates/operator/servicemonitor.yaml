{{- include "berth.completeValues" . -}}
{{- $monitor := .Values.monitoring.serviceMonitor }}
{{- if and .Values.operator.enabled $monitor.enabled -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.operator.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "berth.operator.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8443, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: berth-operator
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.operator.labels" . | nindent 4 }}
    {{- with $monitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- include "berth.ofAnotherProject" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "berth.operator.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      scheme: https
      interval: {{ $monitor.interval }}
      tlsConfig: {insecureSkipVerify: true}
      authorization:
        credentials: {name: berth-metrics-reader, key: token}
{{- end }}
