version: "2"

run:
  timeout: 15m
  build-tags: [upstream]

formatters:
  enable: [gofumpt, goimports]
  settings:
    gofumpt:
      module-path: gpuctl
    goimports:
      local-prefixes: [gpuctl]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - forbidigo
    - gochecknoinits
    - gocritic
    - intrange
    - lll
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(scoring|cluster)/
      - linters: [forbidigo]
        path: _test\.go$

  settings:
    lll:
      line-length: 160
      tab-width: 4
    gocritic:
      enabled-checks: [initClause, ruleguard]
      settings:
        ruleguard:
          failOn: all
          rules: ${base-path}/test/lint/rules.go
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|Tick)$
          msg: only the engine owns time; use the snapshot's
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      test: {begin: false}
      tb: {name: false}

    # The layers of docs/architecture.md: each may import only those below it. Tests may reach across them.
    depguard:
      rules:
        cluster:
          files: ["${base-path}/cluster/**", "!$test"]
          list-mode: lax
          allow: [gpuctl/cluster]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        formats:
          files: ["${base-path}/formats/**", "!$test"]
          list-mode: lax
          allow: [gpuctl/cluster, gpuctl/formats]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        themes:
          files: ["${base-path}/themes/**", "!$test"]
          list-mode: lax
          allow: [gpuctl/themes]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        scoring:
          files: ["${base-path}/scoring/**", "!$test"]
          list-mode: lax
          allow: [gpuctl/cluster, gpuctl/formats/trainlog, gpuctl/scoring]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        sources:
          files: ["${base-path}/sources/**", "!$test", "!**/shelltest/**", "!**/conformance/**"]
          list-mode: lax
          allow: [gpuctl/cluster, gpuctl/formats, gpuctl/sources]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        terminal:
          files: ["${base-path}/internal/terminal/**", "!$test"]
          list-mode: lax
          allow: [gpuctl/cluster]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        config:
          files: ["${base-path}/internal/config/**", "!$test", "!**/yamltest/**"]
          list-mode: lax
          allow: [gpuctl/cluster, gpuctl/formats, gpuctl/scoring, gpuctl/sources, gpuctl/themes, gpuctl/internal/config]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        engine:
          files: ["${base-path}/internal/engine/**", "!$test"]
          list-mode: lax
          allow: [gpuctl/cluster, gpuctl/scoring, gpuctl/sources]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        history:
          files: ["${base-path}/internal/history/**", "!$test"]
          list-mode: lax
          allow: [gpuctl/cluster, gpuctl/formats, gpuctl/scoring, gpuctl/sources, gpuctl/internal/engine, gpuctl/internal/history, gpuctl/internal/version]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        present:
          files: ["${base-path}/internal/present/**", "!$test"]
          list-mode: lax
          allow: [gpuctl/cluster, gpuctl/formats, gpuctl/scoring, gpuctl/sources, gpuctl/internal/config, gpuctl/internal/present]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        action:
          files: ["${base-path}/internal/action/**", "!$test"]
          list-mode: lax
          allow: [gpuctl/cluster, gpuctl/scoring, gpuctl/sources, gpuctl/internal/action]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        server:
          files: ["${base-path}/internal/server/**", "!$test"]
          list-mode: lax
          allow:
            [gpuctl/cluster, gpuctl/formats, gpuctl/scoring, gpuctl/internal/engine, gpuctl/internal/history, gpuctl/internal/present,
             gpuctl/internal/action, gpuctl/internal/server, gpuctl/internal/version]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        connect:
          files: ["${base-path}/internal/connect/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: gpuctl/tui, desc: it is in a higher layer}
            - {pkg: gpuctl/internal/workshop, desc: it is in a higher layer}
            - {pkg: gpuctl/cmd, desc: it is in a higher layer}
            - {pkg: gpuctl/test, desc: it is in a higher layer}
        tui:
          files: ["${base-path}/tui/**", "!$test"]
          list-mode: lax
          allow: [gpuctl/cluster, gpuctl/scoring, gpuctl/themes, gpuctl/internal/present, gpuctl/internal/action, gpuctl/tui]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        workshop:
          files: ["${base-path}/internal/workshop/**", "!$test"]
          list-mode: lax
          allow: [gpuctl/cluster, gpuctl/themes, gpuctl/sources, gpuctl/internal/connect, gpuctl/tui]
          deny: [{pkg: gpuctl, desc: see the layers in docs/architecture.md}]
        no-io:
          files: ["${base-path}/cluster/**", "${base-path}/scoring/**", "${base-path}/tui/**", "!$test"]
          deny:
            - {pkg: os, desc: this layer does no I/O}
            - {pkg: net, desc: this layer does no I/O}
            - {pkg: syscall, desc: this layer does no I/O}
        commands:
          files: ["${base-path}/cmd/**", "!$test"]
          deny: [{pkg: gpuctl/test, desc: it is only for tests}]
        nvml:
          files: ["!${base-path}/cmd/gpuctl-agent/**"]
          deny: [{pkg: github.com/NVIDIA/go-nvml, desc: only the agent may need cgo}]
