# Failures that have been traced to this component. The fields are those of `Defect`, in model/defects.py.
# In a sign, every key other than `rule`, `subject` and `steps` is a fact that the violation must have.

- id: PLUGIN-XID-ONE-DEVICE
  versions: [v0.17.4, v0.20.2]
  checks: [AGENT-010, AGENT-011]
  cause: The health check remembers one device for each card, so an Xid withdraws one time slice or MIG instance of it.
  severity: loses-work
  affects: time slices and MIG, after a card has failed
  workaround: Cordon a node on any fatal Xid, with a node problem detector.
  signs:
    - {rule: offers, withdrawn: 1}
  reproduce: Divide a card into four time slices, and raise Xid 48 on it. Three slices stay allocatable.
  link: https://github.com/NVIDIA/k8s-device-plugin/issues/1929

- id: PLUGIN-FORGETS-FAILURE
  versions: [v0.17.4, v0.20.2]
  checks: [AGENT-012, AGENT-013]
  cause: A card's health is kept only in memory, and every card starts healthy whenever the plugin registers.
  severity: loses-work
  affects: a failed card, after a restart of the kubelet or the plugin
  workaround: Cordon a node on any fatal Xid, with a node problem detector.
  signs:
    - {rule: offers, withdrawn: 0, after_restart: true}
  reproduce: Raise Xid 48 on a card, wait until it is withdrawn, and restart the kubelet. It is allocatable again.

- id: PLUGIN-REPEATS-CARD
  versions: [v0.17.4]
  fixed_in: v0.18.0
  checks: [AGENT-004]
  cause: A card is listed in NVIDIA_VISIBLE_DEVICES once for each of its time slices.
  severity: misreports
  affects: containers that ask for several time slices
  workaround: "Set `failRequestsGreaterThanOne: true`."
  signs:
    - {rule: names_each_card_once}
  reproduce: Divide a card into time slices, and run a pod that asks for two of them.

- id: PLUGIN-STARTS-WITH-DEFAULT
  versions: [v0.20.2]
  checks: [AGENT-014]
  race: true
  cause: config-manager chooses a configuration before it has read the node's label, so the plugin starts with the default.
  severity: misreports
  affects: the node label `nvidia.com/device-plugin.config`, for a moment after each start of the plugin
  workaround: Choose a default that is harmless on every node, such as whole cards.
  signs:
    - {rule: starts_as_labelled, first: ^whole$}
  reproduce: Label a node with another configuration than the default, and read the log of `config-manager-init`.
