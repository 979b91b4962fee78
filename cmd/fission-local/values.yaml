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
    e2e-chatty: {logLinesPerSecond: 50, logMiBPerDay: 1, logRetention: 10s}
    # A second plan for the console's tenants: the profile `console` with room for 50 functions.
    e2e-plan:
      quota:
        functions: 50
        packages: 100
        httptriggers: 50
        timetriggers: 100
        pods: 60
        requests.cpu: 2
        limits.cpu: 24
        requests.memory: 4Gi
        limits.memory: 12Gi
      containers:
        defaultRequests: {cpu: 10m, memory: 24Mi}
        defaultLimits: {cpu: 150m, memory: 64Mi}
      requestsPerSecond: 200
      coldStarts: 4
      builds: 1
      storage: 1Gi
      idleTime: 15m
      functionPods: 10
    bench-logs: {logLinesPerSecond: 100000, logMiBPerDay: 100000}
