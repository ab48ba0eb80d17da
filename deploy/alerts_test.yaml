# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a fault alerts until its node is drained
    interval: 1m
    input_series:
      - series: gpuctl_findings_gpus_at_stake{cluster="atlas", id="gpu-lost/gpu0217", rule="gpu-lost", verdict="drain", subject="gpu0217"}
        values: _x2 1024x3 stale
      - series: gpuctl_findings_critical{cluster="atlas", id="gpu-lost/gpu0217", rule="gpu-lost", verdict="drain", subject="gpu0217"}
        values: _x2 1x3 stale
    alert_rule_test:
      - {eval_time: 2m, alertname: GpuctlNodeShouldBeDrained}
      - eval_time: 3m
        alertname: GpuctlNodeShouldBeDrained
        exp_alerts:
          - exp_labels: {severity: critical, cluster: atlas, id: gpu-lost/gpu0217, rule: gpu-lost, verdict: drain, subject: gpu0217}
            exp_annotations:
              summary: gpu0217 in atlas has a fault (gpu-lost) that affects 1024 GPUs
              description: "`gpuctl findings` has the evidence. The alert ends once the node is drained and no job is stalled on it, or the finding is snoozed."
      - {eval_time: 5m, alertname: GpuctlOutage}
      - {eval_time: 7m, alertname: GpuctlNodeShouldBeDrained}

  - name: only a costly finding to watch alerts, and only if it lasts
    interval: 1m
    input_series:
      - series: gpuctl_findings_gpus_at_stake{cluster="atlas", id="straggler/gpu0044", rule="straggler", verdict="watch", subject="gpu0044"}
        values: 256x20
      - series: gpuctl_findings_gpus_at_stake{cluster="atlas", id="gpu-hot/gpu0045", rule="gpu-hot", verdict="watch", subject="gpu0045"}
        values: 8x20
    alert_rule_test:
      - {eval_time: 10m, alertname: GpuctlCostlyFinding}
      - {eval_time: 20m, alertname: GpuctlNodeShouldBeDrained}
      - eval_time: 20m
        alertname: GpuctlCostlyFinding
        exp_alerts:
          - exp_labels: {severity: warning, cluster: atlas, id: straggler/gpu0044, rule: straggler, verdict: watch, subject: gpu0044}
            exp_annotations:
              summary: gpu0044 in atlas has a finding (straggler) that affects 256 GPUs
              description: "`gpuctl findings` has the evidence and what to do."

  - name: a critical finding pages once, whatever its verdict, and a brief one does not
    interval: 1m
    input_series:
      - series: gpuctl_findings_gpus_at_stake{cluster="atlas", rule="nodes-down", verdict="watch", subject="cluster"}
        values: 512x20
      - series: gpuctl_findings_critical{cluster="atlas", rule="nodes-down", verdict="watch", subject="cluster"}
        values: 1x20
      - series: gpuctl_findings_gpus_at_stake{cluster="atlas", rule="fabric-down", verdict="watch", subject="fabric"}
        values: 512x20
      - series: gpuctl_findings_critical{cluster="atlas", rule="fabric-down", verdict="watch", subject="fabric"}
        values: 1x20
      - series: gpuctl_findings_gpus_at_stake{cluster="atlas", rule="queue-stalled", verdict="watch", subject="queue train"}
        values: 512x20
      - series: gpuctl_findings_critical{cluster="atlas", rule="queue-stalled", verdict="watch", subject="queue train"}
        values: 1x20
      - series: gpuctl_findings_gpus_at_stake{cluster="atlas", rule="storage-stalled", verdict="watch", subject="/scratch"}
        values: 512x20
      - series: gpuctl_findings_critical{cluster="atlas", rule="storage-stalled", verdict="watch", subject="/scratch"}
        values: 1x20
      - series: gpuctl_findings_gpus_at_stake{cluster="atlas", rule="storage-stalled", verdict="watch", subject="/home"}
        values: _ 512x2 stale
      - series: gpuctl_findings_critical{cluster="atlas", rule="storage-stalled", verdict="watch", subject="/home"}
        values: _ 1x2 stale
    alert_rule_test:
      - {eval_time: 2m, alertname: GpuctlOutage}
      - eval_time: 4m
        alertname: GpuctlOutage
        exp_alerts:
          - exp_labels: {severity: critical, cluster: atlas, rule: nodes-down, verdict: watch, subject: cluster}
            exp_annotations:
              summary: cluster in atlas has an outage (nodes-down) that stalls or takes out 512 GPUs
              description: "`gpuctl findings` has the evidence and what to do."
          - exp_labels: {severity: critical, cluster: atlas, rule: fabric-down, verdict: watch, subject: fabric}
            exp_annotations:
              summary: fabric in atlas has an outage (fabric-down) that stalls or takes out 512 GPUs
              description: "`gpuctl findings` has the evidence and what to do."
          - exp_labels: {severity: critical, cluster: atlas, rule: queue-stalled, verdict: watch, subject: queue train}
            exp_annotations:
              summary: queue train in atlas has an outage (queue-stalled) that stalls or takes out 512 GPUs
              description: "`gpuctl findings` has the evidence and what to do."
          - exp_labels: {severity: critical, cluster: atlas, rule: storage-stalled, verdict: watch, subject: /scratch}
            exp_annotations:
              summary: /scratch in atlas has an outage (storage-stalled) that stalls or takes out 512 GPUs
              description: "`gpuctl findings` has the evidence and what to do."
      - {eval_time: 20m, alertname: GpuctlCostlyFinding}
      - {eval_time: 20m, alertname: GpuctlCapacityLost}
      - {eval_time: 20m, alertname: GpuctlNodeShouldBeDrained}

  - name: lost capacity warns once, and does not page
    interval: 1m
    input_series:
      - series: gpuctl_findings_gpus_at_stake{cluster="atlas", rule="nodes-down", verdict="watch", subject="cluster"}
        values: 64x20
      - series: gpuctl_findings_critical{cluster="atlas", rule="nodes-down", verdict="watch", subject="cluster"}
        values: 0x20
      - series: gpuctl_findings_gpus_at_stake{cluster="atlas", rule="fabric-down", verdict="watch", subject="fabric"}
        values: 64x20
      - series: gpuctl_findings_critical{cluster="atlas", rule="fabric-down", verdict="watch", subject="fabric"}
        values: 0x20
      - series: gpuctl_findings_gpus_at_stake{cluster="atlas", rule="queue-stalled", verdict="watch", subject="queue dev"}
        values: 64x20
      - series: gpuctl_findings_critical{cluster="atlas", rule="queue-stalled", verdict="watch", subject="queue dev"}
        values: 0x20
      - series: gpuctl_findings_gpus_at_stake{cluster="atlas", rule="drain-forgotten", verdict="watch", subject="cluster"}
        values: 64x20
      - series: gpuctl_findings_critical{cluster="atlas", rule="drain-forgotten", verdict="watch", subject="cluster"}
        values: 0x20
    alert_rule_test:
      - {eval_time: 10m, alertname: GpuctlCapacityLost}
      - eval_time: 20m
        alertname: GpuctlCapacityLost
        exp_alerts:
          - exp_labels: {severity: warning, cluster: atlas, rule: nodes-down, verdict: watch, subject: cluster}
            exp_annotations:
              summary: 64 GPUs in atlas cannot be fully used (nodes-down)
              description: "`gpuctl findings` has the evidence and what to do."
          - exp_labels: {severity: warning, cluster: atlas, rule: fabric-down, verdict: watch, subject: fabric}
            exp_annotations:
              summary: 64 GPUs in atlas cannot be fully used (fabric-down)
              description: "`gpuctl findings` has the evidence and what to do."
          - exp_labels: {severity: warning, cluster: atlas, rule: queue-stalled, verdict: watch, subject: queue dev}
            exp_annotations:
              summary: 64 GPUs in atlas cannot be fully used (queue-stalled)
              description: "`gpuctl findings` has the evidence and what to do."
          - exp_labels: {severity: warning, cluster: atlas, rule: drain-forgotten, verdict: watch, subject: cluster}
            exp_annotations:
              summary: 64 GPUs in atlas cannot be fully used (drain-forgotten)
              description: "`gpuctl findings` has the evidence and what to do."
      - {eval_time: 20m, alertname: GpuctlCostlyFinding}
      - {eval_time: 20m, alertname: GpuctlOutage}

  - name: a failed read alerts
    interval: 1m
    input_series:
      - {series: 'gpuctl_source_signal_unread_nodes{cluster="atlas", signal="kernel-log"}', values: 4x70}
      - {series: 'gpuctl_source_signal_unread_nodes{cluster="atlas", signal="port-state"}', values: 0x70}
      - {series: 'gpuctl_source_nodes_unknown{cluster="atlas"}', values: 2x70}
    alert_rule_test:
      - {eval_time: 10m, alertname: GpuctlSignalUnread}
      - eval_time: 20m
        alertname: GpuctlSignalUnread
        exp_alerts:
          - exp_labels: {severity: warning, cluster: atlas, signal: kernel-log}
            exp_annotations:
              summary: gpuctl cannot read kernel-log on 4 of the nodes in service in atlas
              description: "`gpuctl doctor` has the fix. To accept this and end the alert, add the signal to check.ignore."
      - eval_time: 65m
        alertname: GpuctlNodesUnknown
        exp_alerts:
          - exp_labels: {severity: warning, cluster: atlas}
            exp_annotations:
              summary: gpuctl cannot tell the health of 2 of the nodes in service in atlas
              description: "`gpuctl status --check` names them."

  - name: the cluster's efficiency alerts, and an account's does not
    interval: 1m
    input_series:
      - {series: 'gpuctl_goodput_runtime_ratio{cluster="atlas", scope="cluster"}', values: 0.7x70}
      - {series: 'gpuctl_goodput_runtime_ratio{cluster="atlas", scope="account", name="vision"}', values: 0.1x70}
      - {series: 'gpuctl_queue_wait_target_met_ratio{cluster="atlas", scope="cluster"}', values: 0.5x70}
    alert_rule_test:
      - {eval_time: 30m, alertname: GpuctlGoodputLow}
      - eval_time: 65m
        alertname: GpuctlGoodputLow
        exp_alerts:
          - exp_labels: {severity: warning, cluster: atlas, scope: cluster}
            exp_annotations:
              summary: Goodput in atlas is about 70%
              description: "`gpuctl goodput` shows where the GPU-hours went. It is an estimate for jobs whose logs are not read."
      - eval_time: 65m
        alertname: GpuctlQueueTargetMissed
        exp_alerts:
          - exp_labels: {severity: warning, cluster: atlas, scope: cluster}
            exp_annotations:
              summary: Only 50% of jobs in atlas started within queue.target
              description: "`gpuctl queue` shows which partitions and sizes of job wait longest."

  - name: blind spots alert
    interval: 1m
    input_series:
      - {series: 'up{job="gpuctl", instance="west:9837"}', values: 0x70}
      - {series: 'gpuctl_assessment_timestamp_seconds{cluster="atlas"}', values: 0x70}
      - {series: 'gpuctl_source_up{cluster="atlas", source="slurm"}', values: 1x4 0x65}
      - {series: 'gpuctl_source_gpus_unread{cluster="atlas"}', values: 1024x70}
      - {series: 'gpuctl_source_gpus_in_service{cluster="atlas"}', values: 4096x70}
    alert_rule_test:
      - eval_time: 6m
        alertname: GpuctlDown
        exp_alerts:
          - exp_labels: {severity: warning, job: gpuctl, instance: "west:9837"}
            exp_annotations: {summary: "gpuctl at west:9837 does not answer, so none of its alerts can fire"}
      - eval_time: 12m
        alertname: GpuctlStuck
        exp_alerts:
          - exp_labels: {severity: warning, cluster: atlas}
            exp_annotations: {summary: "gpuctl's figures for atlas are over five minutes old, or its clock is wrong"}
      - {eval_time: 12m, alertname: GpuctlSourceDown}
      - eval_time: 16m
        alertname: GpuctlSourceDown
        exp_alerts:
          - exp_labels: {severity: warning, cluster: atlas, source: slurm}
            exp_annotations:
              summary: gpuctl cannot read slurm in atlas
              description: The log of `gpuctl serve` has the cause. `gpuctl doctor` suggests a fix.
      - eval_time: 65m
        alertname: GpuctlGPUsUnread
        exp_alerts:
          - exp_labels: {severity: warning, cluster: atlas}
            exp_annotations:
              summary: gpuctl cannot read 25% of the GPUs in service in atlas
              description: gpuctl cannot find faults on these GPUs. `gpuctl doctor` says what is missing.

  - name: a healthy cluster raises nothing, and nor does a figure that is unknown
    interval: 1m
    input_series:
      - {series: 'up{job="gpuctl", instance="login:9837"}', values: 1x70}
      - {series: 'gpuctl_assessment_timestamp_seconds{cluster="atlas"}', values: 0+60x70}
      - {series: 'gpuctl_source_up{cluster="atlas", source="slurm"}', values: 1x30 0 0 1x38}
      - {series: 'gpuctl_source_gpus_unread{cluster="atlas"}', values: 8x70}
      - {series: 'gpuctl_source_gpus_in_service{cluster="atlas"}', values: 4096x70}
      - {series: 'gpuctl_goodput_runtime_ratio{cluster="atlas", scope="cluster"}', values: 0.94x5 stale}
      - {series: 'gpuctl_findings_open{cluster="atlas", verdict="drain"}', values: 0x70}
    promql_expr_test:
      - {eval_time: 70m, expr: 'max_over_time(ALERTS{alertstate="firing"}[70m])'}
