version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    misspell:
      locale: ""
    depguard:
      rules:
        ingest:
          files: ["**/ingest/**", "!$test"]
          deny:
            - &processors {pkg: github.com/adloom/adloom/processors, desc: only compose imports a role}
            - &serving {pkg: github.com/adloom/adloom/serving, desc: only compose imports a role}
            - &queries {pkg: github.com/adloom/adloom/queries, desc: only compose imports a role}
            - &compose {pkg: github.com/adloom/adloom/compose, desc: only main imports compose}
        processors:
          files: ["**/processors/**", "!$test"]
          deny:
            - &ingest {pkg: github.com/adloom/adloom/ingest, desc: only compose imports a role}
            - *serving
            - *queries
            - *compose
        serving:
          files: ["**/serving/**", "!$test"]
          deny: [*ingest, *processors, *queries, *compose, {pkg: github.com/ClickHouse, desc: serving never touches ClickHouse}]
        queries:
          files: ["**/queries/**", "!$test"]
          deny: [*ingest, *processors, *serving, *compose]
        shared:
          files: ["**/topics/**", "**/internal/**", "!**/processors/**", "!**/internal/harness/**", "!$test"]
          deny: [*ingest, *processors, *serving, *queries, *compose]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
