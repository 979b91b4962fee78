# The profiles of an install without Helm: see doc/tenancy.md. Without them no tenant gets a pod.
# Create this once, and keep your own copy: applying it again would undo your limits.
apiVersion: v1
kind: ConfigMap
metadata:
  name: fission-profiles
  namespace: fission
data:
  profiles.yaml: |
    default: {}
