# Every role watches this, so a change takes effect with no restart.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "fission.metadata" (dict "root" . "name" "fission-profiles") | nindent 2 }}
data:
  profiles.yaml: | {{- toYaml .Values.tenancy.profiles | nindent 4 }}
