{{- define "fission.buildermgr" }}
name: buildermgr
selector: {svc: buildermgr}
args: [--builderMgr, --storageSvcUrl, "http://storagesvc.{{ .Release.Namespace }}"]
ports: {metrics: 8080}
probes: metrics
env:
  {{- include "fission.env.component" . | indent 2 }}
  {{- include "fission.env.pods" . | indent 2 }}
  BUILDER_IMAGE_PULL_POLICY: {{ .Values.pullPolicy }}
  BUILDERMGR_PACKAGE_CONCURRENCY: {{ toJson .Values.buildermgr.packageConcurrency }}
  BUILDERMGR_BUILD_TIMEOUT: {{ toJson .Values.buildermgr.buildTimeout }}
  BUILDERMGR_RETRY_PERIOD: {{ toJson .Values.buildermgr.retryPeriod }}
  BUILDERMGR_UNUSED_PACKAGE_GRACE: {{ if .Values.buildermgr.deleteUnusedPackages }}{{ toJson .Values.buildermgr.unusedPackageGrace }}{{ else }}0s{{ end }}
  {{- range $tool, $url := .Values.buildermgr.registries }}
  {{- /* The schema does not check these, since its message would quote the credentials. */}}
  {{- if regexMatch "^[^/]*//[^/]*@|[?]" $url }}
  {{- fail (printf "buildermgr.registries.%s must have no credentials and no query, since every tenant's build can read it" $tool) }}
  {{- else if not (regexMatch "^(https?://[^/ ,|#][^ ,|#]*)?$" $url) }}
  {{- fail (printf "buildermgr.registries.%s must be one http or https URL" $tool) }}
  {{- end }}
  BUILDERMGR_{{ upper $tool }}_REGISTRY: {{ toJson $url }}
  {{- end }}
  {{- with .Values.packageRegistry }}
  {{- if .enabled }}
  PACKAGE_REGISTRY_ENABLED: true
  PACKAGE_REGISTRY_REPOSITORY_PREFIX: {{ required "packageRegistry.enabled needs packageRegistry.repositoryPrefix" .repositoryPrefix | toJson }}
  PACKAGE_REGISTRY_PUBLISHED_PREFIX: {{ toJson .publishedPrefix }}
  PACKAGE_REGISTRY_PUSH_SECRET: {{ toJson .pushSecret }}
  PACKAGE_REGISTRY_PULL_SECRET: {{ toJson .pullSecret }}
  PACKAGE_REGISTRY_INSECURE_HOSTS: {{ toJson .insecureHosts }}
  PACKAGE_REGISTRY_FALLBACK_TO_STORAGE: {{ .fallbackToStorage }}
  {{- end }}
  {{- end }}
{{- include "fission.podSpecPatch.mount" (dict "kind" "builder" "values" .Values.builderPodSpec) }}
{{- end }}

{{- include "fission.workload" (dict "root" . "role" "fission.buildermgr" "values" .Values.buildermgr) }}
