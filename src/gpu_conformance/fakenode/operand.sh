#!/bin/bash
# Stands in for every program of the simulated pods. The name that it is called by says which.
validations=/run/nvidia/validations

idle() {
  trap 'exit 0' TERM
  sleep infinity &
  wait
}

module() { exec python3 -m "gpu_conformance.fakenode.$1" "${@:2}"; }

await() { until [ -e "$validations/$1" ]; do sleep 0.5; done; }

validate() {
  await .hardware.json
  if grep "^$COMPONENT validation" $validations/.failing >/dev/termination-log; then
    cat /dev/termination-log
    exit 1
  fi
  case $COMPONENT in
    driver) await .driver-ctr-ready ;;
    toolkit) await .toolkit-ctr-ready ;;
    plugin) await .plugin-ctr-ready ;;
  esac
  if [ "$COMPONENT" = driver ]; then cp $validations/.driver $validations/driver-ready; fi
  touch "$validations/$COMPONENT-ready"
}

case ${0##*/} in
  nvidia-smi) module smi "$@" ;;
  nvidia-validator) validate ;;
  nvidia-toolkit) touch $validations/.toolkit-ctr-ready; idle ;;
  nvidia-device-plugin) touch $validations/.plugin-ctr-ready 2>/dev/null; idle ;;
  nfd-*)
    # NFD's probes are HTTP from v0.18 and gRPC before, when it took a port for metrics of its own.
    case " $* " in
      *" -prune "*) ;;
      *-metrics=*|*-grpc-health=*) module endpoints grpc 8082 ;;
      *) module endpoints http 8080 ;;
    esac ;;
  driver-manager|vgpu-init.sh) ;;
  config-manager) [ "$ONESHOT" = true ] || idle ;;
  sh)
    # The driver's start-up probe looks for the kernel module, which a fake node cannot load.
    case $* in
      *startup-probe.sh|*.driver-ctr-ready*nvidia-smi*|*nvidia-smi*.driver-ctr-ready*)
        mkdir -p $validations && touch $validations/.driver-ctr-ready ;;
      *) exec /bin/sh "$@" ;;
    esac ;;
  *) if [ -n "$DCGM_EXPORTER_LISTEN" ]; then module endpoints http "${DCGM_EXPORTER_LISTEN##*:}"; else idle; fi ;;
esac
