{{- include "berth.completeValues" . -}}
{{- if and .Values.controller.enabled .Values.controller.api.enabled -}}
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.status.berth.dev
  labels:
    {{- include "berth.controller.labels" . | nindent 4 }}
  {{- include "berth.controller.injectCA" . | nindent 2 }}
spec:
  group: status.berth.dev
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 10
  service: {name: berth-controller, namespace: {{ .Release.Namespace | quote }}, port: 6443}
---
# Whoever may view a namespace may see its groups.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-replicagroup-viewer
  labels:
    {{- include "berth.controller.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [status.berth.dev]
    resources: [replicagroups]
    verbs: [get, list]
---
# For the CA by which the controller knows the aggregator.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-controller-authentication
  namespace: kube-system
  labels:
    {{- include "berth.controller.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: berth-controller, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
