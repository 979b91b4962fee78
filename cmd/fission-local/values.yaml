# The chart's values on the local cluster.
pullPolicy: IfNotPresent
routerServiceType: ClusterIP
router:
  portForwardInvoke: true
  tenantDomain: fn.localhost
console:
  demo: true
  demoOperator: local-operator
  publicURL: http://127.0.0.1:18888
networkPolicy:
  podRanges: [10.244.0.0/22]
tenancy:
  # For the end-to-end tests and the benchmarks.
  profiles:
    e2e-quota:
      quota: {pods: 3, limits.memory: 1Gi}
      containers: {defaultRequests: {memory: 32Mi}, defaultLimits: {memory: 128Mi}}
    e2e-slow: {requestsPerSecond: 20, requestBurst: 20, coldStarts: 1, builds: 1, storage: 1Mi}
    e2e-restricted: {podSecurity: restricted}
    e2e-sleepy: {idleTime: 10s}
    e2e-flood: {requestsPerSecond: 200}
    e2e-open: {network: open}
