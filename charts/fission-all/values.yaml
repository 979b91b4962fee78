defaultNamespace: default
additionalFissionNamespaces: []
