# A function as the console of commit 88aaf3e stored it: without owners, and without a record of its release.
apiVersion: fission.io/v1
kind: Package
metadata:
  name: $NAME-pkg
  labels: {managed-by: fission-console}
spec:
  environment: {namespace: $NAMESPACE, name: python-env}
  source: {checksum: {}}
  deployment: {type: literal, literal: $CODE, checksum: {}}
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata:
  name: $NAME-route
  labels: {managed-by: fission-console}
  annotations: {fission.io/visibility: private}
spec:
  relativeurl: $ROUTE
  methods: [GET]
  functionref: {type: name, name: $NAME}
---
apiVersion: fission.io/v1
kind: Function
metadata:
  name: $NAME
  labels: {managed-by: fission-console}
  annotations: {fission.io/newest-only: "true"}
spec:
  environment: {namespace: $NAMESPACE, name: python-env}
  package:
    packageref: {namespace: $NAMESPACE, name: $NAME-pkg}
    functionName: main.main
  InvokeStrategy:
    StrategyType: execution
    ExecutionStrategy: {ExecutorType: poolmgr, SpecializationTimeout: 120}
  resources: {}
  functionTimeout: 60
  concurrency: 10
  requestsPerPod: 32
