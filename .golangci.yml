version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - forbidigo
    - gosec
    - misspell
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - usestdlibvars
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^os\.Root\.Chmod$
          msg: It fails under a pod's seccomp profile. Use tree.Chmod.
    gosec:
      excludes:
        - G104 # errcheck reports the same.
        - G115 # Flags every conversion to the int32 of the Kubernetes API.
    testifylint:
      disable:
        - require-error # Asks for require also in goroutines and table rows, where it must not be used.
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - common-false-positives
      - std-error-handling
    rules:
      # Tests hold made-up keys, seeded generators and paths of their own, and run in no pod.
      - path: (_test\.go$|^test/)
        linters: [gosec, forbidigo]
      # Running root's programs on root's paths, and making folders that images' users can read, is its job.
      - path: ^(cmd/fission-local|internal/(image|subprocess))/
        linters: [gosec]
        text: "G204|G301|G703"
      # Deprecated, but still set by the stock CLI.
      - linters: [staticcheck]
        text: "SA1019: .*TargetCPUPercent"

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/fission-mt/fission-mt]
