# No static tenants: `default` is served only while it has the label.
defaultNamespace: ""
storagesvc:
  archivePruner:
    # The pruner's test waits for rounds of one minute.
    interval: 1
# The registry that the runner serves on the node's address.
fetcher:
  allowInsecureRegistries: 10.200.0.1:5000
