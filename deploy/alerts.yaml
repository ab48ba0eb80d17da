# Alert rules for the metrics of `gpuctl serve`. List this file under rule_files in prometheus.yml.
# GpuctlDown expects the scrape job to be called gpuctl.
groups:
  - name: gpuctl-faults
    rules:
      - alert: GpuctlNodeShouldBeDrained
        expr: gpuctl_findings_gpus_at_stake{verdict="drain"}
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.subject }} in {{ $labels.cluster }} has a fault ({{ $labels.rule }}) that affects {{ $value }} GPUs"
          description: "`gpuctl findings` has the evidence. The alert ends once the node is drained and no job is stalled on it, or the finding is snoozed."

      # This rule waits for longer than findings.clear_after, so that a stall of a few seconds pages nobody.
      - alert: GpuctlOutage
        expr: gpuctl_findings_gpus_at_stake{verdict="watch"} and gpuctl_findings_critical == 1
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.subject }} in {{ $labels.cluster }} has an outage ({{ $labels.rule }}) that stalls or takes out {{ $value }} GPUs"
          description: "`gpuctl findings` has the evidence and what to do."

      - alert: GpuctlCapacityLost
        expr: gpuctl_findings_gpus_at_stake{rule=~"nodes-down|fabric-down|queue-stalled|drain-forgotten"} unless gpuctl_findings_critical == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} GPUs in {{ $labels.cluster }} cannot be fully used ({{ $labels.rule }})"
          description: "`gpuctl findings` has the evidence and what to do."

      - alert: GpuctlCostlyFinding
        expr: gpuctl_findings_gpus_at_stake{verdict="watch", rule!~"nodes-down|fabric-down|queue-stalled|drain-forgotten"} >= 64 unless gpuctl_findings_critical == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.subject }} in {{ $labels.cluster }} has a finding ({{ $labels.rule }}) that affects {{ $value }} GPUs"
          description: "`gpuctl findings` has the evidence and what to do."

  - name: gpuctl-efficiency
    rules:
      - alert: GpuctlGoodputLow
        expr: gpuctl_goodput_runtime_ratio{scope="cluster"} < 0.8
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "Goodput in {{ $labels.cluster }} is about {{ $value | humanizePercentage }}"
          description: "`gpuctl goodput` shows where the GPU-hours went. It is an estimate for jobs whose logs are not read."

      - alert: GpuctlQueueTargetMissed
        expr: gpuctl_queue_wait_target_met_ratio{scope="cluster"} < 0.9
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of jobs in {{ $labels.cluster }} started within queue.target"
          description: "`gpuctl queue` shows which partitions and sizes of job wait longest."

  # The rules above cannot fire when gpuctl cannot read the cluster. The rules below report that.
  - name: gpuctl-blind-spots
    rules:
      - alert: GpuctlDown
        expr: up{job="gpuctl"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "gpuctl at {{ $labels.instance }} does not answer, so none of its alerts can fire"

      - alert: GpuctlStuck
        expr: time() - gpuctl_assessment_timestamp_seconds > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "gpuctl's figures for {{ $labels.cluster }} are over five minutes old, or its clock is wrong"

      - alert: GpuctlSourceDown
        expr: gpuctl_source_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "gpuctl cannot read {{ $labels.source }} in {{ $labels.cluster }}"
          description: "The log of `gpuctl serve` has the cause. `gpuctl doctor` suggests a fix."

      - alert: GpuctlGPUsUnread
        expr: gpuctl_source_gpus_unread / gpuctl_source_gpus_in_service > 0.1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "gpuctl cannot read {{ $value | humanizePercentage }} of the GPUs in service in {{ $labels.cluster }}"
          description: "gpuctl cannot find faults on these GPUs. `gpuctl doctor` says what is missing."

      - alert: GpuctlNodesUnknown
        expr: gpuctl_source_nodes_unknown > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "gpuctl cannot tell the health of {{ $value }} of the nodes in service in {{ $labels.cluster }}"
          description: "`gpuctl status --check` names them."

      - alert: GpuctlSignalUnread
        expr: gpuctl_source_signal_unread_nodes > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "gpuctl cannot read {{ $labels.signal }} on {{ $value }} of the nodes in service in {{ $labels.cluster }}"
          description: "`gpuctl doctor` has the fix. To accept this and end the alert, add the signal to check.ignore."
