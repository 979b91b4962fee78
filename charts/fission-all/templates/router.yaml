{{- define "fission.router" }}
{{- $router := .Values.router }}
name: router
selector: {svc: router, application: fission-router}
args: [--routerPort, 8888, --routerInternalPort, {{ $router.internalPort }}, --executorUrl, "http://executor.{{ .Release.Namespace }}"]
ports: {metrics: 8080, http: 8888, internal: {{ $router.internalPort }}}
probes: metrics
services:
  - name: router
    labels: {svc: router, application: fission-router}
    annotations: {{ toJson $router.svcAnnotations }}
    type: {{ .Values.routerServiceType }}
    port:
      name: http
      port: 80
      targetPort: 8888
      {{- if eq .Values.routerServiceType "NodePort" }}
      nodePort: {{ .Values.routerPort }}
      {{- end }}
  - name: router-internal
    labels: {svc: router-internal, application: fission-router}
    port: {name: internal, port: {{ $router.internalPort }}, targetPort: {{ $router.internalPort }}}
env:
  {{- include "fission.env.component" . | indent 2 }}
  {{- include "fission.env.tracing" . | indent 2 }}
  {{- include "fission.env.database" . | indent 2 }}
  ROUTER_TENANT_DOMAIN: {{ toJson $router.tenantDomain }}
  ROUTER_PORT_FORWARD_INVOKE: {{ $router.portForwardInvoke }}
  DISPLAY_ACCESS_LOG: {{ $router.displayAccessLog }}
  ROUTER_STREAM_IDLE_TIMEOUT: {{ toJson $router.streamIdleTimeout }}
  ROUTER_FUNCTION_QUEUE_LIMIT: {{ toJson $router.queueLimit.function }}
  ROUTER_TENANT_QUEUE_LIMIT: {{ toJson $router.queueLimit.tenant }}
  ROUTER_ROUND_TRIP_MAX_RETRIES: {{ toJson $router.roundTrip.maxRetries }}
  ROUTER_ROUND_TRIP_KEEP_ALIVE_TIME: {{ toJson $router.roundTrip.keepAliveTime }}
  ROUTER_ROUND_TRIP_DISABLE_KEEP_ALIVE: {{ $router.roundTrip.disableKeepAlive }}
  ROUTER_ROUND_TRIP_MAX_IDLE_CONNS_PER_HOST: {{ toJson $router.roundTrip.maxIdleConnsPerHost }}
  GATEWAY_API_ENABLED: {{ .Values.gatewayAPI.enabled }}
  GATEWAY_DEFAULT_PARENTREF: {{ toJson .Values.gatewayAPI.defaultParentRef }}
  {{- if .Values.authentication.enabled }}
  AUTH_USERNAME: {secretKeyRef: {name: router, key: username}}
  AUTH_PASSWORD: {secretKeyRef: {name: router, key: password}}
  JWT_SIGNING_KEY: {secretKeyRef: {name: router, key: jwtSigningKey}}
  {{- end }}
readsAtStart: {{ toJson .Values.authentication }}
volumes:
  - {name: features, mount: /etc/config, source: {configMap: {name: feature-config}}}
{{- end }}

{{- include "fission.workload" (dict "root" . "role" "fission.router" "values" .Values.router) }}

{{- with .Values.router.autoscaling }}
{{- if .enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "fission.metadata" (dict "root" $ "name" "router") | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: router}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .targetCPUUtilizationPercentage }}}
{{- end }}
{{- end }}

{{- with .Values.authentication }}
{{- if .enabled }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "fission.metadata" (dict "root" $ "name" "router") | nindent 2 }}
data:
  username: {{ required "authentication.enabled needs authentication.authUsername" .authUsername | b64enc | quote }}
  password: {{ include "fission.keptKey" (dict "root" $ "secret" "router" "key" "password" "value" .authPassword) | quote }}
  jwtSigningKey: {{ include "fission.keptKey" (dict "root" $ "secret" "router" "key" "jwtSigningKey" "value" .jwtSigningKey) | quote }}
{{- end }}
{{- end }}
