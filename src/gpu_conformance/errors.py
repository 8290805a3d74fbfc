"""The suite's errors. Each message names its cause, and needs no traceback to be understood."""


class ConformanceError(Exception):
    """An error that is shown as a message, without a traceback."""


class BadInput(ConformanceError):
    """An option or a file from the user is wrong."""


class Unavailable(ConformanceError):
    """A component, a tool or a target could not be downloaded, built or used on this machine."""


class HarnessError(ConformanceError):
    """The harness or the cluster broke, which says nothing about the component."""


class CannotRun(ConformanceError):
    """A case cannot run on this cluster; the message is the reason."""


class OutOfReach(CannotRun):
    """No run could test this on this cluster, so the case does not count towards the verdict."""


class NotEnabled(CannotRun):
    """A case needs a feature that is disabled in this installation. The message names the setting that enables it."""


class NotShown(CannotRun):
    """A case applies to this cluster, but was prevented from reaching a result. The run cannot pass."""


class Blocked(NotShown):
    """A case cannot run because a component does not work."""


class ControllerCrashed(Blocked):
    """A job controller crashed during a scheduler's case. That is a failure of the controller."""

    def __init__(self, component: str, reason: str) -> None:
        super().__init__(reason)
        self.component = component
