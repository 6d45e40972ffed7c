{{- include "berth.completeValues" . -}}
{{- $agent := .Values.agent }}
{{- if $agent.enabled -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "berth.agent.metadata" . | nindent 2 }}
spec:
  # A node gets no new volume while it has no ready agent, so the next one starts first.
  updateStrategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "berth.agent.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "berth.agent.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      schedulerName: default-scheduler
      serviceAccountName: berth-agent
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . | quote }}
      {{- end }}
      securityContext:
        {{- if $agent.readPrivateVolumes }}
        runAsUser: 0
        {{- else }}
        runAsNonRoot: true
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      {{- with include "berth.pullSecrets" . }}{{ trim . | nindent 6 }}{{ end }}
      {{- with $agent.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $agent.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: agent
          image: {{ include "berth.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/berth-agent]
          args:
            - --namespace={{ .Release.Namespace }}
            - --node=$(NODE)
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8443
            - --reserve={{ $agent.reserve }}
            - --local-path-namespaces={{ join "," $agent.localPathNamespaces }}
            {{- /* The kubelet would expand $(NAME) in a path. */}}
            {{- range $agent.hostPaths }}
            - {{ print "--host-path=" . | replace "$" "$$" | quote }}
            {{- end }}
            {{- range $class, $directories := $agent.directories }}
            {{- range $directories }}
            - {{ print "--directory=" $class "=" . | replace "$" "$$" | quote }}
            {{- end }}
            {{- end }}
            {{- range $agent.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8443}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 10
            failureThreshold: 6
          # The scheduler goes by the agent's figures only while this passes.
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          {{- with $agent.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              {{- if $agent.readPrivateVolumes }}
              # DAC_READ_SEARCH would also open files outside the mounts, by their handles.
              add: [DAC_OVERRIDE]
              {{- end }}
          volumeMounts:
            {{- range $i, $path := $agent.hostPaths }}
            # With propagation it sees a disk that is mounted later, and keeps none from being unmounted.
            - {name: host-{{ $i }}, mountPath: {{ print "/host" $path | clean | quote }}, readOnly: true, mountPropagation: HostToContainer}
            {{- end }}
      volumes:
        {{- range $i, $path := $agent.hostPaths }}
        - name: host-{{ $i }}
          # A provisioner makes its directory with the first volume, and a node gets none before its agent runs.
          hostPath: {path: {{ quote $path }}, type: DirectoryOrCreate}
        {{- end }}
{{- end }}
