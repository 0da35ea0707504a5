version: "2"

run:
  timeout: 10m
  allow-serial-runners: true
  # Every tag that adds files. The default tokenizer's one-line backend is covered by go vet.
  build-tags:
    - cluster
    - forums
    - speed
    - tokenizers

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - godox
    - intrange
    - makezero
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        serving:
          files:
            - "!**/train/**"
            - "!**/cmd/byline/**"
            - "!$test"
          deny:
            - pkg: github.com/byline-gateway/byline/train
              desc: serving code never imports the trainer
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - common-false-positives
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
