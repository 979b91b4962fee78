{{- define "fission.keda" }}
name: mqtrigger-keda
account: fission-keda
selector: {svc: mqtrigger-keda, messagequeue: keda}
args: [--mqt_keda]
env:
  {{- include "fission.env.cluster" . | indent 2 }}
  {{- include "fission.env.tracing" . | indent 2 }}
  {{- include "fission.env.routerInternal" . | indent 2 }}
  LEADER_ELECTION_ENABLED: true
  CONNECTOR_IMAGE_PULL_POLICY: {{ .Values.pullPolicy }}
  {{- $queueTypes := dict "aws_sqs" "aws-sqs-queue" "awskinesis" "aws-kinesis-stream" "gcp_pubsub" "gcp-pubsub" "nats_jetstream" "nats-jetstream" "nats_steaming" "stan" }}
  {{- range $name, $connector := .Values.mqt_keda.connector_images }}
  {{ get $queueTypes $name | default $name | upper }}_IMAGE: {{ printf "%s:%v" $connector.image $connector.tag | toJson }}
  {{- end }}
{{- end }}

{{- define "fission.keda.rules" }}
- {apiGroups: [fission.io], resources: [functions], verbs: [list]}
- {apiGroups: [fission.io], resources: [messagequeuetriggers], verbs: [get, list, watch]}
# What it makes for a trigger blocks that trigger's deletion, which takes the right to its finalizers.
- {apiGroups: [fission.io], resources: [messagequeuetriggers/status, messagequeuetriggers/finalizers], verbs: [update]}
- {apiGroups: [""], resources: [secrets], verbs: [get]}
- {apiGroups: [apps], resources: [deployments], verbs: [get, create, update, delete]}
- {apiGroups: [keda.sh], resources: [scaledobjects, triggerauthentications], verbs: [get, create, update, delete]}
{{- end }}

{{- if .Values.mqt_keda.enabled }}
{{- include "fission.upstreamAccess" (dict "root" . "value" "mqt_keda" "account" "fission-keda" "lease" "fission-mqt-keda-scaler" "rules" (include "fission.keda.rules" .)) }}
{{- include "fission.workload" (dict "root" . "role" "fission.keda" "values" .Values.mqt_keda) }}
{{- end }}
