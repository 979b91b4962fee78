# What an install of stock Fission may have gathered.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: stray}}
  - apiVersion: fission.io/v1
    kind: FissionTenant
    metadata: {name: shop, finalizers: [fission.io/tenant-cleanup]}
    spec: {namespace: shop}
  - {apiVersion: fission.io/v1, kind: FissionTenant, metadata: {name: kube-public}, spec: {namespace: kube-public}}
  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: fission-fetcher
      namespace: shop
      ownerReferences: [{apiVersion: fission.io/v1, kind: FissionTenant, name: shop, uid: "1"}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: fission-fetcher, namespace: shop, labels: {app.kubernetes.io/managed-by: fission-tenant-controller}}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fission-fetcher-tenant-workload}
    subjects: [{kind: ServiceAccount, name: fission-fetcher, namespace: shop}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: careless, namespace: shop}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
    subjects: [{kind: ServiceAccount, name: fission-executor, namespace: fission}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: shared}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
    subjects: [{kind: Group, name: operators}, {kind: ServiceAccount, name: fission-fetcher, namespace: shop}]
  - {apiVersion: v1, kind: Secret, metadata: {name: fission-internal-auth, namespace: shop}, stringData: {secret: copied}}
  - {apiVersion: fission.io/v1, kind: Environment, metadata: {name: node, namespace: shop}, spec: {version: 3, runtime: {image: ghcr.io/fission/node-env}}}
  - apiVersion: fission.io/v1
    kind: Package
    metadata: {name: stored, namespace: shop}
    spec:
      environment: {name: node, namespace: shop}
      deployment: {type: url, url: "http://storagesvc.fission/v1/archive?id=%2Ffission%2Ffission-functions%2F0b1c7c5e-3f0e-4a52-9d0b-7a8f6f1d2c34"}
  - apiVersion: fission.io/v1
    kind: Package
    metadata: {name: copied, namespace: stray}
    spec:
      environment: {name: node, namespace: stray}
      deployment: {type: url, url: "http://storagesvc.fission/v1/archive?id=%2Ffission%2Ffission-functions%2F0b1c7c5e-3f0e-4a52-9d0b-7a8f6f1d2c34"}
  - apiVersion: fission.io/v1
    kind: Function
    metadata: {name: borrower, namespace: shop}
    spec:
      environment: {name: node, namespace: default}
      package: {packageref: {name: stored, namespace: shop}}
      InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: poolmgr}}
  - apiVersion: fission.io/v1
    kind: Function
    metadata: {name: forgotten, namespace: stray, finalizers: [fission.io/function-cleanup, example.com/theirs]}
    spec:
      environment: {name: node, namespace: stray}
      podspec: {containers: [], priorityClassName: high}
      package: {packageref: {name: gone, namespace: stray}}
      InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: poolmgr}}
  - apiVersion: fission.io/v1
    kind: HTTPTrigger
    metadata: {name: hosted, namespace: shop}
    spec: {host: shop.example.com, relativeurl: /buy, methods: [GET], functionref: {type: name, name: borrower}}
  - apiVersion: fission.io/v1
    kind: CanaryConfig
    metadata: {name: canary, namespace: shop}
    spec: {trigger: hosted, newfunction: new, oldfunction: borrower}
  - apiVersion: fission.io/v1
    kind: MessageQueueTrigger
    metadata: {name: orders, namespace: default}
    spec: {mqtkind: keda, messageQueueType: kafka, topic: orders, functionref: {type: name, name: any}}
