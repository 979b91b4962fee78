{{- define "fission.mcp" }}
{{- $port := .Values.mcp.port }}
name: mcp
selector: {svc: mcp}
args: [--mcpPort, {{ $port }}]
ports: {mcp: {{ $port }}}
probes: mcp
services:
  - name: mcp
    labels: {svc: mcp, application: fission-mcp}
    port: {name: mcp, port: {{ $port }}, targetPort: {{ $port }}}
readsAtStart: {{ toJson .Values.authentication.jwtSigningKey }}
env:
  {{- include "fission.env.cluster" . | indent 2 }}
  {{- include "fission.env.masterKey" . | indent 2 }}
  {{- include "fission.env.tracing" . | indent 2 }}
  {{- include "fission.env.routerInternal" . | indent 2 }}
  {{- if .Values.authentication.enabled }}
  JWT_SIGNING_KEY: {secretKeyRef: {name: router, key: jwtSigningKey}}
  {{- else if .Values.mcp.allowInsecure }}
  MCP_ALLOW_INSECURE: true
  {{- else }}
  {{- fail "mcp.enabled needs authentication.enabled, or mcp.allowInsecure to serve every caller" }}
  {{- end }}
{{- end }}

{{- define "fission.mcp.rules" }}
- {apiGroups: [fission.io], resources: [functions], verbs: [get, list, watch]}
- {apiGroups: [fission.io], resources: [functions/status], verbs: [update]}
{{- end }}

{{- if .Values.mcp.enabled }}
{{- include "fission.upstreamAccess" (dict "root" . "value" "mcp" "account" "fission-mcp" "rules" (include "fission.mcp.rules" .)) }}
{{- include "fission.workload" (dict "root" . "role" "fission.mcp" "values" .Values.mcp) }}
{{- end }}
