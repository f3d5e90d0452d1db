version: "2"
run:
  allow-parallel-runners: true
issues:
  max-same-issues: 0
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        predictable-randomness:
          files: ["!$test"]
          deny:
            - pkg: math/rand
              desc: use crypto/rand
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
