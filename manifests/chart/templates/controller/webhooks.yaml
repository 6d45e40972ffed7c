{{- include "berth.completeValues" . -}}
{{- define "berth.controller.failOpen" -}}
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: Ignore
timeoutSeconds: 2
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ list "kube-system" "kube-public" "kube-node-lease" .Release.Namespace | uniq | toJson }}
{{- end }}
{{- if and .Values.controller.enabled .Values.controller.webhooks.enabled -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "berth.controller.clusterMetadata" . | nindent 2 }}
  {{- include "berth.controller.injectCA" . | nindent 2 }}
webhooks:
  - name: schedule-pods.berth.dev
    clientConfig:
      service: {name: berth-controller, namespace: {{ .Release.Namespace | quote }}, port: 443, path: /schedule-pods}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: for-the-default-scheduler
        # The admission policy may have handed it to Berth already.
        expression: >-
          !has(object.spec.nodeName) && (object.spec.schedulerName == 'default-scheduler' ||
          object.metadata.?annotations[?'berth.dev/admission'].orValue('') == 'handed-over')
    # A later webhook may add the labels that make the pod a member.
    reinvocationPolicy: IfNeeded
    {{- include "berth.controller.failOpen" . | nindent 4 }}
        - {key: berth.dev/schedule, operator: In, values: [enabled]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "berth.controller.clusterMetadata" . | nindent 2 }}
  {{- include "berth.controller.injectCA" . | nindent 2 }}
webhooks:
  - name: check-policies.berth.dev
    clientConfig:
      service: {name: berth-controller, namespace: {{ .Release.Namespace | quote }}, port: 443, path: /check-policies}
    rules:
      - {apiGroups: [berth.dev], apiVersions: [v1alpha1], resources: [placementpolicies], operations: [CREATE, UPDATE], scope: Namespaced}
    {{- include "berth.controller.failOpen" . | nindent 4 }}
{{- end }}
