{{/* The simulated site's attestation file. "ago N" is the date N days before the demo's start. */ -}}
profile: {operator: provider, tenants: many, tenants_have_root: no, data_path: {{.DataPath}}}

references:
  rails_per_node: 8
  uptime_percent: 99
  all_reduce_gb_per_second: 370
  all_gather_gb_per_second: 360
  all_to_all_gb_per_second: 60
  storage_read_gb_per_second: 80
  storage_write_gb_per_second: 50
  storage_tiers: 2
  training_mfu_percent: 42
  inference_tokens_per_second: 18000

attestations:
  security.baseline-attestation: &security {result: pass, name: Security team, date: {{ago 62}}, reference: SOC 2 Type II report}
  security.soc-report: *security
  security.iso-27001: {<<: *security, reference: ISO 27001 certificate}
  security.regulated-data: {<<: *security, reference: GDPR assessment}
  security.government-ready: {<<: *security, result: fail, reference: no accreditation has been requested}
  security.pentest: {<<: *security, reference: penetration test report}
  security.pentest-fabric: {<<: *security, result: fail, reference: the test did not cover InfiniBand}
  security.pentest-expertise: {<<: *security, reference: the testing firm's list of projects}
  security.ib-management-keys: {<<: *security, reference: review of opensm.conf}
  security.sharp-key: {<<: *security, reference: review of sharp_am.cfg}
  security.ufm-hardening: {<<: *security, result: fail, reference: MAD rate limiting is off}
  security.vf-restricted: {<<: *security, result: not_applicable, reference: the nodes run no virtual machines}
  security.tenant-boundary: {<<: *security, reference: each tenant gets whole nodes}
  security.embargo-access: {<<: *security, reference: confirmation from NVIDIA}
  security.patch-automation: {<<: *security, reference: the image pipeline}
  security.patch-policy: {<<: *security, reference: patch policy}
  security.metrics-isolation: {<<: *security, reference: each tenant has its own Prometheus}
  security.host-hardware-boundary: {<<: *security, result: not_applicable, reference: no host is shared}

  lifecycle.guided-start: &platform {result: pass, name: Platform team, date: {{ago 24}}, reference: user guide}
  lifecycle.expert-staff: {<<: *platform, reference: team directory}
  lifecycle.acs-off: {<<: *platform, reference: lspci output from each node type}
  lifecycle.tuned-kernels: {<<: *platform, result: fail, reference: none is offered}
  lifecycle.audit-events: &audit {<<: *platform, reference: sample export of the audit log}
  lifecycle.audit-fields: *audit
  lifecycle.audit-api: {<<: *platform, result: fail, reference: the audit log can only be downloaded}
  lifecycle.audit-retention: *audit
  lifecycle.audit-access: *audit
  orchestration.add-users: *platform
  orchestration.sso-roles: {<<: *platform, reference: OIDC settings}
  orchestration.keyless-hops: {<<: *platform, reference: test with a new account}
  orchestration.storage-roles: {<<: *platform, reference: Lustre ACL policy}
  orchestration.slurm-automated-build: {<<: *platform, reference: the cluster's Terraform module}
  orchestration.slurm-managed: {<<: *platform, reference: service description}
  orchestration.slurm-self-service: {<<: *platform, result: fail, reference: resizing needs a ticket}
  orchestration.admin-rights: {<<: *platform, reference: access policy}
  reliability.topology-true: {<<: *platform, reference: comparison of topology.conf with ibnetdiscover}
  reliability.hang-detection: {<<: *platform, reference: sample alert for a hung job}
  reliability.support-cover: {<<: *platform, reference: on-call schedule}
  monitoring.active-checks: {<<: *platform, reference: schedule of node tests}
  monitoring.burn-in: {<<: *platform, reference: acceptance report}
  monitoring.failure-forecast: {<<: *platform, result: fail, reference: no such model is in use}
  monitoring.kernel-logs: {<<: *platform, reference: sample query in Loki}

  storage.object-store: &storage {result: pass, name: Storage team, date: {{ago 41}}, reference: storage guide}
  storage.io-published: *storage
  storage.growth: {<<: *storage, reference: report on the last expansion}
  storage.backups: &backups {<<: *storage, reference: backup policy}
  storage.offsite-copy: {<<: *storage, result: fail, reference: all copies are in one region}
  storage.database-rewind: {<<: *storage, result: not_applicable, reference: no database is offered}
  storage.snapshots: *storage
  storage.write-once: {<<: *storage, reference: object lock settings}
  storage.durability-terms: {<<: *storage, reference: terms of service}
  storage.backup-keys: *backups
  storage.restore-drills: {<<: *storage, result: fail, reference: the last restore test was eight months ago}
  storage.checkpoint-safety: *backups

  lifecycle.upfront-terms: &sales {result: pass, name: Sales team, date: {{ago 90}}, reference: standard contract}
  lifecycle.fair-exit: *sales
  lifecycle.on-time-handover: {<<: *sales, reference: delivery records}
  reliability.uptime-contract: {<<: *sales, result: fail, reference: the contract promises only 99%}
  pricing.gpu-hour-rate: {<<: *sales, reference: price comparison}
  pricing.term-choice: {<<: *sales, result: fail, reference: the shortest term is three months}
  pricing.clear-bill: {<<: *sales, reference: sample invoice}
  pricing.contract-growth: *sales
  pricing.no-dead-time-billing: *sales
  partnerships.vendor-backing: {<<: *sales, result: fail, reference: list of shareholders}
  partnerships.nvidia-status: {<<: *sales, reference: partner listing}
  partnerships.slurm-vendor: {<<: *sales, reference: support contract}
  partnerships.community: {<<: *sales, reference: list of conference talks}
  partnerships.integrations: {<<: *sales, reference: list of integrations}
  availability.scale-record: {<<: *sales, reference: delivery records}
  availability.capacity-plan: {<<: *sales, reference: capacity plan}
  availability.purchase-roadmap: &roadmap {<<: *sales, reference: hardware roadmap}
  availability.blackwell-dates: *roadmap
  availability.amd-dates: {<<: *roadmap, result: fail}
  availability.regions: {<<: *sales, reference: list of sites}
