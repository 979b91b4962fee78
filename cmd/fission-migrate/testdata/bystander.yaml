# Upstream's cluster mode makes a tenant even of a namespace that has nothing to do with Fission.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: database}}
  - {apiVersion: fission.io/v1, kind: FissionTenant, metadata: {name: database}, spec: {namespace: database}}
