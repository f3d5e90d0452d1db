version: "2"
run:
  allow-parallel-runners: true
  build-tags: [compat, image]
issues:
  max-same-issues: 0
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - gochecksumtype
    - gocritic
    - lll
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
    # A default case must fail closed, and does not excuse a missing kind.
    exhaustive:
      default-signifies-exhaustive: false
    gochecksumtype:
      default-signifies-exhaustive: false
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
    rules:
      - path: _test\.go$
        linters: [exhaustive, gochecksumtype, lll]
