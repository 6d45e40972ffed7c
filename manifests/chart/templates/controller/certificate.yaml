{{- include "berth.completeValues" . -}}
{{- $issuer := include "berth.controller.issuer" . }}
{{- if eq $issuer "berth" -}}
# The controller fills it. It has no data here, so that an upgrade leaves that alone.
apiVersion: v1
kind: Secret
metadata:
  name: berth-controller-tls
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.controller.labels" . | nindent 4 }}
{{- else if $issuer -}}
# A CA of its own outlasts the certificate, so that a renewal does not change what the API server trusts.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: berth-self-signed
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.controller.labels" . | nindent 4 }}
  {{- include "berth.ofAnotherProject" . | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: berth-controller-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "berth.controller.labels" . | nindent 4 }}
  {{- include "berth.ofAnotherProject" . | nindent 2 }}
spec:
  isCA: true
  commonName: berth-controller-ca
  secretName: berth-controller-ca
  duration: 87600h
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: berth-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "berth.controller.metadata" . | nindent 2 }}
  {{- include "berth.ofAnotherProject" . | nindent 2 }}
spec:
  ca: {secretName: berth-controller-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "berth.controller.metadata" . | nindent 2 }}
  {{- include "berth.ofAnotherProject" . | nindent 2 }}
spec:
  secretName: berth-controller-tls
  dnsNames: [berth-controller.{{ .Release.Namespace }}.svc]
  duration: {{ .Values.controller.certificates.lifetime }}
  renewBeforePercentage: 50
  issuerRef: {name: berth-controller}
{{- end }}
