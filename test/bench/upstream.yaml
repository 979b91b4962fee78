# What stock Fission's chart needs on the local cluster, and its own way of adding tenants at run time.
repository: fission.local
image: upstream-fission-bundle
fetcher: {image: upstream-fetcher}
routerServiceType: ClusterIP
analytics: false
preUpgradeChecks: {enabled: false}
tenancy: {mode: dynamic}
# The local API server checks who may set an owner, and upstream's roles lack that right.
disableOwnerReference: true
