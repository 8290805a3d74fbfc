"""Reproductions of upstream bugs in annotations."""

import pytest

from gpu_conformance import Work, eventually


@pytest.mark.check("ANNOT-006", level="SHOULD", source="https://github.com/Project-HAMi/HAMi/issues/2899")
def test_gpu_of_a_later_container(scheduler):
    """The records of a pod SHOULD name the container that has its GPU, where an earlier one has none.

    Reproduces HAMI-SHIFTED-CONTAINERS.
    """
    eventually(scheduler.run(Work(gpus=0, more_containers=(1,))).has_correct_metadata)
