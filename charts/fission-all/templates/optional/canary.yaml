{{- define "fission.canary" }}
name: canaryconfig
selector: {svc: canaryconfig, application: fission-canaryconfig}
args: [--canaryConfig]
env:
  {{- include "fission.env.cluster" . | indent 2 }}
  {{- include "fission.env.tracing" . | indent 2 }}
  LEADER_ELECTION_ENABLED: true
readsAtStart: {{ required "canaryDeployment.enabled needs prometheus.serviceEndpoint" .Values.prometheus.serviceEndpoint | toJson }}
volumes:
  - {name: features, mount: /etc/config, source: {configMap: {name: feature-config}}}
{{- end }}

{{- define "fission.canary.rules" }}
- {apiGroups: [fission.io], resources: [canaryconfigs], verbs: [get, list, watch]}
- {apiGroups: [fission.io], resources: [canaryconfigs/status], verbs: [update, patch]}
- {apiGroups: [fission.io], resources: [httptriggers], verbs: [get, list, watch, update]}
{{- end }}

{{- if .Values.canaryDeployment.enabled }}
{{- include "fission.upstreamAccess" (dict "root" . "value" "canaryDeployment" "account" "fission-canaryconfig" "lease" "fission-canaryconfig" "rules" (include "fission.canary.rules" .)) }}
{{- include "fission.workload" (dict "root" . "role" "fission.canary" "values" .Values.canaryDeployment) }}
{{- end }}
