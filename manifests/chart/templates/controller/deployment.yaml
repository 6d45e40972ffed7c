{{- include "berth.completeValues" . -}}
{{- $issuer := include "berth.controller.issuer" . }}
{{- $controller := .Values.controller }}
{{- if $controller.enabled -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "berth.controller.metadata" . | nindent 2 }}
spec:
  replicas: {{ $controller.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "berth.controller.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "berth.controller.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        # It reads the scheduler's configuration at start.
        checksum/config: {{ include "berth.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "berth.podSpec" (set (pick . "Values") "component" "controller") | nindent 6 }}
      containers:
        - name: controller
          image: {{ include "berth.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/berth-controller]
          args:
            - --namespace={{ .Release.Namespace }}
            - --autoscaler={{ $controller.autoscaler }}
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8443
            {{- if $controller.moves.enabled }}
            - --moves
            - --max-moves={{ int $controller.moves.maxAtOnce }}
            - --max-moves-per-namespace={{ int $controller.moves.maxPerNamespace }}
            {{- end }}
            {{- if $controller.webhooks.enabled }}
            - --webhook-bind-address=:{{ $controller.webhooks.port }}
            {{- end }}
            {{- if $controller.api.enabled }}
            - --api-bind-address=:{{ $controller.api.port }}
            {{- end }}
            {{- if $issuer }}
            - --cert-dir=/etc/berth/tls
            {{- end }}
            {{- if eq $issuer "berth" }}
            - --issue-certificates
            - --certificate-lifetime={{ $controller.certificates.lifetime }}
            {{- end }}
            {{- range $controller.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8443}
            {{- range $name, $server := pick $controller "webhooks" "api" }}
            {{- if $server.enabled }}
            - {name: {{ $name }}, containerPort: {{ $server.port }}}
            {{- end }}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- with $controller.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- if $issuer }}
          # A webhook that stopped before its endpoint was withdrawn would fail open.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          volumeMounts:
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
      volumes:
        - name: tls
          # The reconcilers do not wait for a certificate.
          secret: {secretName: berth-controller-tls, optional: true}
          {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "berth.controller.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "berth.controller.selector" . | nindent 6 }}
{{- end }}
