## This file states what gpuctl cannot measure. Use it with `gpuctl score --attest FILE`.
## Edit it by hand, or answer the questions of `gpuctl score --ask`, which keeps your comments.
## Unofficial self-assessment against public ClusterMAX criteria. Not a SemiAnalysis rating.
##
## To use a line, remove its "# " and fill it in. Lines with ## only explain.
## Write dates year first, as 2026-03-04, and put quotes around text that has a colon or a #.
## A statement is valid for a year from its date. Add `expires: DATE` for one that ends sooner.

format: 1

profile:
  ## provider, or in-house, which leaves out the commercial checks and labels the result "technical subset"
  # operator: provider
  ## one or many
  # tenants: many
  # tenants_have_root: no
  ## What serves the NFS mounts: parallel (as VAST does) or plain
  # nfs_backend: plain
  ## Where shared data is kept, as an absolute path
  # data_path: /data
  ## Whether BlueField DPUs run in zero-trust mode
  # dpu_zero_trust: no

## The performance that was promised, or that such hardware is known to reach. Measurements are compared with these values.
references:
  ## Such as 99.9
  # uptime_percent:
  # rails_per_node:
  # rail_gbps:
  ## Bus bandwidth over four nodes
  # all_reduce_gb_per_second:
  # all_gather_gb_per_second:
  # all_to_all_gb_per_second:
  # storage_read_gb_per_second:
  # storage_write_gb_per_second:
  ## How many kinds of storage a job may load Python from
  # storage_tiers:
  # training_mfu_percent:
  # inference_tokens_per_second:

## A waiver takes a failed check off the list of fixes. The check still counts as failed.
waivers:
  # monitoring.debug-tools:
  #   name:
  #   date:
  #   reference:

## List a version here if it is below the minimum version, but has the same security fixes. The components are:
## COMPONENTS
backports:
  # munge:
  #   version:
  #   name:
  #   date:
  #   reference:

## result is pass or fail, or not_applicable where the rule says N/A. name is who is responsible for the answer,
## and reference is where the proof is. [CM] marks what ClusterMAX has published, and [ours] what gpuctl has chosen.
attestations:
