# As the console of commit 88aaf3e stored it. $IMAGE stands for that release's runtime.
apiVersion: fission.io/v1
kind: Environment
metadata:
  name: python-env
  labels: {managed-by: fission-console}
  annotations: {fission-console/spec: "0123456789"}
spec:
  version: 3
  poolsize: 1
  terminationGracePeriod: 30
  keeparchive: false
  imagepullsecret: ""
  builder: {}
  resources:
    requests: {cpu: 10m, memory: 40Mi}
    limits: {cpu: 300m, memory: 160Mi}
  runtime:
    image: $IMAGE
    container:
      name: python-env
      resources: {}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
