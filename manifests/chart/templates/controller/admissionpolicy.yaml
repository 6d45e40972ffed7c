{{- include "berth.completeValues" . -}}
{{- /*
The webhook fails open, so that it holds up no pod but a member's. This policy runs inside the API server, and keeps a member
from the default scheduler while the webhook does not answer. From Kubernetes 1.36 it hands the member to Berth. Before that a
policy cannot change a pod, so it refuses the pod, and whoever makes it tries again.
*/ -}}
{{- if and .Values.controller.enabled .Values.controller.webhooks.enabled -}}
{{- $mutates := semverCompare ">=1.36.0-0" .Capabilities.KubeVersion.Version }}
{{- $kind := ternary "MutatingAdmissionPolicy" "ValidatingAdmissionPolicy" $mutates -}}
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- include "berth.controller.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    # These two are the API server's defaults. Left out of a field that is compared as a whole, they would show as drift.
    matchPolicy: Equivalent
    objectSelector: {}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ .Release.Namespace | quote }}]}
        - {key: berth.dev/schedule, operator: In, values: [enabled]}
  matchConditions:
    - name: not-a-system-pod
      expression: "!request.namespace.startsWith('kube-')"
    - name: for-the-default-scheduler
      expression: object.spec.schedulerName == 'default-scheduler' && !has(object.spec.nodeName)
  variables:
    {{- include "berth.members.variables" . | nindent 4 }}
  {{- if $mutates }}
  # The webhook comes later, and has the last word.
  reinvocationPolicy: Never
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          !variables.member ? [] : [
            JSONPatch{op: 'add', path: '/spec/schedulerName', value: 'berth'},
            has(object.metadata.annotations) ?
              JSONPatch{op: 'add', path: '/metadata/annotations/berth.dev~1admission', value: 'handed-over'} :
              JSONPatch{op: 'add', path: '/metadata/annotations', value: {'berth.dev/admission': 'handed-over'}}
          ]
  {{- else }}
  validations:
    - expression: "!variables.member || object.metadata.?annotations[?'berth.dev/admission'].orValue('') == 'fallback'"
      reason: Forbidden
      message: >-
        Berth's webhook has not answered, and the default scheduler could misplace this member for good. It can be created once
        berth-controller is ready, or if it sets schedulerName: berth, or if the namespace loses its label berth.dev/schedule
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include "berth.controller.clusterMetadata" . | nindent 2 }}
spec:
  policyName: berth-controller
  {{- if not $mutates }}
  validationActions: [Deny]
  {{- end }}
{{- end }}
