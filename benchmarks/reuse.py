"""`qualify` of one harmless change to Kueue's values, with the baseline of an earlier qualification and without."""

from dataclasses import replace

import yaml

from benchmarks.catalogue import timed_command
from benchmarks.ratios import COMMAND, Options, Ratio, fill_cache, scratch
from gpu_conformance.deployment.plan import Request
from gpu_conformance.kube.helm import merged

CHANGE = {"components": {"kueue": {"values": {"controllerManager": {"manager": {"podAnnotations": {"team": "ml"}}}}}}}


def measure(options: Options) -> list[Ratio]:
    fill_cache("embedded", replace(options, stack="kueue").flags)
    given = Request.read("embedded", "kueue", options.settings).settings.model_dump(mode="json", exclude_unset=True)
    with scratch() as folder:
        (candidate := folder / "candidate.yaml").write_text(yaml.safe_dump(merged(given, CHANGE)))
        sides = ["--baseline=kueue", *replace(options, stack=None).flags, f"--candidate-settings={candidate}"]
        command = [*COMMAND, "qualify", "--target=embedded", *sides, *options.worker_flags]
        whole = timed_command(options, "qualify", command)
        reusing = timed_command(options, "reuse", [*command, f"--baseline-report={options.report_dir / 'qualify'}"])
    return [Ratio("qualify with a reused baseline / without", reusing, whole, "s", 0.6)]
