{{- include "berth.completeValues" . -}}
{{- if and .Values.controller.enabled .Values.controller.moves.enabled -}}
# To create a MemberMove is to have a member's claims deleted, so it is for those who may delete claims. Nobody but Berth may
# write its status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-membermove-editor
  labels:
    {{- include "berth.controller.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [berth.dev]
    resources: [membermoves]
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-membermove-viewer
  labels:
    {{- include "berth.controller.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [berth.dev]
    resources: [membermoves]
    verbs: [get, list, watch]
{{- end }}
