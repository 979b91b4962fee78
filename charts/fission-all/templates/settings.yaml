{{- /* The Secrets and ConfigMaps that several roles read. */ -}}
apiVersion: v1
kind: Secret
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-internal-auth") | nindent 2 }}
data:
  secret: {{ include "fission.keptKey" (dict "root" . "secret" "fission-internal-auth" "key" "secret" "value" .Values.internalAuth.secret) | quote }}
  {{- with .Values.internalAuth.oldSecret }}
  oldSecret: {{ b64enc . | quote }}
  {{- end }}
---
{{- $auth := pick .Values.authentication "enabled" "authUriPath" "jwtExpiryTime" "jwtIssuer" }}
{{- /* Upstream's values file leaves the lifetime null, which takes our default away. */}}
{{- $auth = merge $auth (dict "jwtExpiryTime" 120) }}
{{- $canary := dict "enabled" .Values.canaryDeployment.enabled "prometheusSvc" .Values.prometheus.serviceEndpoint }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "fission.metadata" (dict "root" . "name" "feature-config") | nindent 2 }}
data:
  # Upstream's reader wants base64.
  config.yaml: {{ dict "auth" $auth "canary" $canary | toJson | b64enc | quote }}

{{- range $kind, $patch := dict "runtime" .Values.runtimePodSpec "builder" .Values.builderPodSpec }}
{{- if $patch.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "fission.metadata" (dict "root" $ "name" (print $kind "-podspec-patch")) | nindent 2 }}
data:
  {{ $kind }}-podspec-patch.yaml: | {{- toYaml $patch.podSpec | nindent 4 }}
{{- end }}
{{- end }}

{{- with .Values.openTelemetry.otlpHeaders }}
---
apiVersion: v1
kind: Secret
metadata: {{- include "fission.metadata" (dict "root" $ "name" "fission-otlp") | nindent 2 }}
data:
  headers: {{ b64enc . | quote }}
{{- end }}
