{{- include "berth.completeValues" . -}}
{{- /* Without it, leases are renewed at the priority level that all tenants' ServiceAccounts share, and can crowd out. */ -}}
{{- if .Values.flowSchema.create -}}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: berth-leader-election
  labels:
    {{- include "berth.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: berth-scheduler, namespace: {{ .Release.Namespace | quote }}}
        {{- if .Values.controller.enabled }}
        - kind: ServiceAccount
          serviceAccount: {name: berth-controller, namespace: {{ .Release.Namespace | quote }}}
        {{- end }}
        {{- if .Values.operator.enabled }}
        - kind: ServiceAccount
          serviceAccount: {name: berth-operator, namespace: {{ .Release.Namespace | quote }}}
        {{- end }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update, patch]
          namespaces: [{{ .Release.Namespace | quote }}]
{{- end }}
