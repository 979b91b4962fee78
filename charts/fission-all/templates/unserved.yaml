# Nothing reads these objects, so no condition can tell their authors.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fission-unserved-kinds
  labels: {{- include "fission.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [fission.io]
        apiVersions: ["*"]
        resources: [canaryconfigs, messagequeuetriggers, fissiontenants]
        operations: [CREATE, UPDATE]
  validations:
    - expression: request.kind.kind != "FissionTenant"
      message: a FissionTenant has no effect; label the namespace fission.io/managed=true
    - expression: request.kind.kind == "FissionTenant" || request.namespace in {{ include "fission.staticNamespaces" . }}
      message: this object has no effect; its kind is served only in the namespaces that were listed when Fission was installed
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fission-unserved-kinds
  labels: {{- include "fission.labels" . | nindent 4 }}
spec:
  policyName: fission-unserved-kinds
  validationActions: [Warn]
