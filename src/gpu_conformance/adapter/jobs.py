"""A controller that creates the pods of one kind of job. It is installed when the first case needs it."""

from typing import ClassVar

from gpu_conformance.adapter.chart import Chart
from gpu_conformance.adapter.config import Config
from gpu_conformance.adapter.scheduling import Gangs, Scheduling
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import Kind, Obj
from gpu_conformance.model.features import Feature


class JobController(Chart):
    features = frozenset({Feature.JOBS})
    harmless_change: ClassVar[Obj] = {}
    job_kind: ClassVar[str]
    """The value of `Work.kind`."""
    job_type: ClassVar[Kind]
    other_job_types: ClassVar[tuple[Kind, ...]] = ()
    """The other kinds that it runs, which only a site submits."""
    template_types: ClassVar[tuple[Kind, ...]] = ()
    """The kinds that hold pod templates for its jobs, and start no pod themselves."""
    gang_setting: ClassVar[str] = ""
    """The setting that makes it create a scheduler's PodGroups. Without one, the job's author must create them."""

    def is_core(self, deployment: Obj, image: str) -> bool:
        return image == self.name

    @classmethod
    def runs(cls, obj: Obj) -> bool:
        return (obj["apiVersion"], obj["kind"]) in [
            (kind.api_version, kind.name) for kind in (cls.job_type, *cls.other_job_types)
        ]

    def template_of(self, job: Obj) -> tuple[Kind, str] | None:
        """Returns the kind and the name of the object that holds the job's pod templates, if that is another."""
        return None

    def with_templates(self, api: Api, job: Obj) -> list[Obj]:
        """Returns a copy of that object, if there is one, and then the job, changed so that it uses the copy."""
        return [job]

    def gang_scheduler_in(self, api: Api, core: Obj) -> str:
        return ""

    def gang_values(self, scheduler_name: str) -> Obj:
        """Returns the Helm values that set `gang_setting`."""
        return {}

    def needs_own_image(self, core: Obj) -> str:
        """Returns why its pods never start on a real kubelet with the test image, or the empty string."""
        return ""

    def read_config(self, api: Api, core: Obj) -> Config:
        scheduler = self.gang_scheduler_in(api, core)
        return Config({"gangScheduler": scheduler}, frozenset([f"gang scheduler {scheduler}"] if scheduler else []))

    def wanted_by(self, scheduler: Scheduling) -> str:
        """Returns the value of `gang_setting` that the scheduler needs."""
        needs_groups = self.gang_setting and isinstance(scheduler, Gangs) and scheduler.needs_pod_groups
        return scheduler.scheduler_name if needs_groups else ""

    def suits(self, scheduler: Scheduling) -> bool:
        return self.config.settings.get("gangScheduler") in (self.wanted_by(scheduler), scheduler.scheduler_name)
