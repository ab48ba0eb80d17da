# scripts/release runs this. It sets the variables, and makes what is in build/.
version: 2
project_name: gpuctl

snapshot:
  version_template: "{{ .Env.VERSION }}"

release:
  disable: true

# `goreleaser release` cannot choose targets, so those that --quick skips are builds of their own.
builds:
  - &gpuctl
    id: gpuctl
    main: ./cmd/gpuctl
    binary: gpuctl
    targets: [linux_amd64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *gpuctl
    id: gpuctl-cross
    targets: [linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    skip: "{{ .Env.QUICK }}"

  - &agent
    <<: *gpuctl
    id: agent
    main: ./cmd/gpuctl-agent
    binary: gpuctl-agent
    env: [CGO_ENABLED=1, "CC={{ .Env.CC_AMD64 }}"]
  - <<: *agent
    id: agent-cross
    targets: [linux_arm64]
    env: [CGO_ENABLED=1, "CC={{ .Env.CC_ARM64 }}"]
    skip: "{{ .Env.QUICK }}"

# Every archive and package has the whole manual, because its pages link to each other.
archives:
  - id: gpuctl
    ids: [gpuctl, gpuctl-cross]
    name_template: "gpuctl_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    format_overrides: [{goos: windows, formats: [zip]}]
    files:
      - {src: build/manual, dst: .}
      - {src: build/licences/gpuctl/THIRD-PARTY, strip_parent: true}
      - deploy/alerts.yaml
      - deploy/dashboard.json
      - deploy/gpuctl-serve.service
      - deploy/gpuctl-serve-act.conf
      - {src: build/completions, dst: completions}
  - id: agent
    ids: [agent, agent-cross]
    name_template: "gpuctl-agent_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files:
      - {src: build/manual, dst: .}
      - {src: build/licences/gpuctl-agent/THIRD-PARTY, strip_parent: true}
      - deploy/gpuctl-agent.service

# The packages run no scripts, so they create no account, and enable or start no unit.
nfpms:
  - &package
    id: gpuctl
    ids: [gpuctl, gpuctl-cross]
    package_name: gpuctl
    description: Terminal cockpit for GPU clusters
    maintainer: The gpuctl Authors
    license: Apache-2.0
    section: admin
    formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    contents:
      - {src: build/completions/gpuctl.bash, dst: /usr/share/bash-completion/completions/gpuctl}
      - {src: build/completions/gpuctl.fish, dst: /usr/share/fish/vendor_completions.d/gpuctl.fish}
      - {src: build/completions/gpuctl.zsh, dst: /usr/share/zsh/vendor-completions/_gpuctl, packager: deb}
      - {src: build/completions/gpuctl.zsh, dst: /usr/share/zsh/site-functions/_gpuctl, packager: rpm}
      - {src: deploy/gpuctl-serve.service, dst: /usr/lib/systemd/system/}
      - {dst: /usr/share/gpuctl, type: dir}
      - {src: deploy/gpuctl-serve-act.conf, dst: /usr/share/gpuctl/}
      - {src: deploy/alerts.yaml, dst: /usr/share/gpuctl/}
      - {src: deploy/dashboard.json, dst: /usr/share/gpuctl/}
      - {src: build/manual, dst: /usr/share/doc/gpuctl, type: tree}
      - {src: LICENSE, dst: /usr/share/doc/gpuctl/copyright, packager: deb}
      - {src: build/licences/gpuctl, dst: /usr/share/licenses/gpuctl, type: tree}
  - <<: *package
    id: agent
    ids: [agent, agent-cross]
    package_name: gpuctl-agent
    description: Optional reader of a node's GPUs and fabric ports, for gpuctl
    overrides: # the glibc that scripts/release links against
      deb: {dependencies: ["libc6 (>= 2.17)"]}
      rpm: {dependencies: ["glibc >= 2.17"]}
    contents:
      - {src: deploy/gpuctl-agent.service, dst: /usr/lib/systemd/system/}
      - {src: build/manual, dst: /usr/share/doc/gpuctl-agent, type: tree}
      - {src: LICENSE, dst: /usr/share/doc/gpuctl-agent/copyright, packager: deb}
      - {src: build/licences/gpuctl-agent, dst: /usr/share/licenses/gpuctl-agent, type: tree}

checksum:
  name_template: SHA256SUMS
