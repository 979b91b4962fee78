{{/*
The webhook's certificate, as JSON with data (the Secret's) and renewAfter. Takes root and host.

The chart's own is good for ten years, and is kept for five. When a certificate is replaced, its authority
stays in the bundle, because the pods go on serving it until the kubelet has refreshed their volume.
*/}}
{{- define "fission.webhook.certificate" }}
{{- $given := .root.Values.webhook }}
{{- $existing := lookup "v1" "Secret" .root.Release.Namespace "fission-webhook-certs" }}
{{- $renewAfter := dig "metadata" "annotations" "fission.io/renew-after" "" $existing }}
{{- $day := "2006-01-02" }}

{{- if or $given.caBundlePEM $given.crtPEM $given.keyPEM }}
{{- if not (and $given.caBundlePEM $given.crtPEM $given.keyPEM) }}
{{- fail "webhook.caBundlePEM, webhook.crtPEM and webhook.keyPEM must be set together" }}
{{- end }}
{{- dict "data" (dict "ca.crt" (b64enc $given.caBundlePEM) "tls.crt" (b64enc $given.crtPEM) "tls.key" (b64enc $given.keyPEM)) | toJson }}

{{- else if lt (now | date $day) $renewAfter }}
{{- dict "data" $existing.data "renewAfter" $renewAfter | toJson }}

{{- else }}
{{- $authority := genCAWithKey "fission-webhook-ca" 3650 (genPrivateKey "ecdsa") }}
{{- $leaf := genSignedCertWithKey "webhook-service" nil (list .host) 3650 $authority (genPrivateKey "ecdsa") }}
{{- $bundle := print $authority.Cert (dig "data" "ca.crt" "" $existing | b64dec) }}
{{- $data := dict "ca.crt" (b64enc $bundle) "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) }}
{{- dict "data" $data "renewAfter" (now | dateModify "43800h" | date $day) | toJson }}
{{- end }}
{{- end }}
