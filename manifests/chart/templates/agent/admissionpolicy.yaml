{{- include "berth.completeValues" . -}}
{{- /*
All agents share a ServiceAccount, but the token of a pod names its node. The first policy holds an object's annotation to that.
The second needs to see the nodes, so the API server runs it once for each: it is kept to creations and deletions, which are rare.
*/ -}}
{{- define "berth.agent.constraints" -}}
failurePolicy: Fail
matchConstraints:
  # These two are the API server's defaults. Left out of a field that is compared as a whole, they would show as drift.
  matchPolicy: Equivalent
  objectSelector: {}
  resourceRules:
    - apiGroups: [storage.k8s.io]
      apiVersions: [v1]
      resources: [csistoragecapacities]
      operations: {{ toJson .operations }}
      scope: Namespaced
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: {{ .namespace | quote }}
matchConditions:
  - name: by-an-agent
    expression: request.userInfo.username == 'system:serviceaccount:{{ .namespace }}:berth-agent'
variables:
  - name: node
    expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
  - name: newNode
    expression: "object == null ? '' : object.metadata.?annotations[?'berth.dev/node'].orValue('')"
  - name: oldNode
    expression: "oldObject == null ? '' : oldObject.metadata.?annotations[?'berth.dev/node'].orValue('')"
{{- end }}
{{- if .Values.agent.enabled -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "berth.agent.clusterMetadata" . | nindent 2 }}
spec:
  {{- include "berth.agent.constraints" (dict "namespace" .Release.Namespace "operations" (list "CREATE" "UPDATE" "DELETE")) | nindent 2 }}
  validations:
    - expression: variables.node != ''
      reason: Forbidden
      message: berth-agent needs the token of a pod on a node
    - expression: object == null || variables.newNode == variables.node
      reason: Forbidden
      message: berth-agent may write only the figures of its own node
    - expression: "oldObject == null || (object == null ? variables.oldNode != '' : variables.oldNode == variables.node)"
      reason: Forbidden
      message: berth-agent may change only the figures of its own node
    - expression: >-
        object == null || (
          object.metadata.?labels[?'berth.dev/measured-on'].orValue('') != '' &&
          object.?nodeTopology.?matchLabels.orValue({}) == {'kubernetes.io/hostname': object.metadata.labels['berth.dev/measured-on']} &&
          !has(object.nodeTopology.matchExpressions))
      reason: Forbidden
      message: berth-agent's figures must select one hostname, and have it in the label berth.dev/measured-on
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "berth.agent.clusterMetadata" . | nindent 2 }}
spec:
  policyName: berth-agent
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-agent-nodes
  labels:
    {{- include "berth.agent.labels" . | nindent 4 }}
spec:
  paramKind: {apiVersion: v1, kind: Node}
  {{- include "berth.agent.constraints" (dict "namespace" .Release.Namespace "operations" (list "CREATE" "DELETE")) | nindent 2 }}
  validations:
    # A node's hostname label need not be its name. An object's topology cannot be changed later.
    - expression: >-
        object == null || params.metadata.name != variables.node ||
        object.?nodeTopology.?matchLabels[?'kubernetes.io/hostname'] == params.metadata.?labels[?'kubernetes.io/hostname']
      reason: Forbidden
      message: berth-agent may publish only for the hostname of its own node
    - expression: oldObject == null || params.metadata.name == variables.node || params.metadata.name != variables.oldNode
      reason: Forbidden
      message: berth-agent may delete another node's figures only once that node is gone
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-agent-nodes
  labels:
    {{- include "berth.agent.labels" . | nindent 4 }}
spec:
  policyName: berth-agent-nodes
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Deny
{{- end }}
