# The configuration `tuned` of Volcano.
custom:
  # A window of one second then holds about ten cycles.
  scheduler_schedule_period: 100ms
  scheduler_log_level: 2
  controller_log_level: 2
  admission_log_level: 2
  controller_kube_api_qps: 500
  controller_kube_api_burst: 1000
  # The chart's default has no preemption, reclaim, vGPU or topology, and queues with weights in place of quotas.
  # The first tier that names victims decides. So that priority and quota do, `gang`, `conformance` and `drf` stand back.
  scheduler_config_override: |
    actions: "enqueue, allocate, preempt, reclaim, backfill"
    tiers:
      - plugins:
          - name: priority
          - name: gang
            enablePreemptable: false
            enableReclaimable: false
          - name: conformance
            enableReclaimable: false
      - plugins:
          - name: drf
            enablePreemptable: false
          - name: predicates
          - name: deviceshare
            arguments: {deviceshare.VGPUEnable: true}
          - name: capacity
            enableHierarchy: true
          - name: nodeorder
          - name: binpack
          - name: network-topology-aware
