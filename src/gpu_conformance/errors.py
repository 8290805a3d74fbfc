"""The kinds of trouble that the suite tells apart. Each message names its cause and stands by itself."""


class ConformanceError(Exception):
    """Trouble that is shown as a message, without a traceback."""


class BadInput(ConformanceError):
    """An option or a file from the user is wrong."""


class Unavailable(ConformanceError):
    """A component, a tool or a target cannot be had here."""


class HarnessError(ConformanceError):
    """The harness or the cluster broke, which says nothing about the component."""


class CannotRun(ConformanceError):
    """A case cannot run on this cluster; the message is the reason."""


class OutOfReach(CannotRun):
    """No run could test this on this cluster, so the case stands outside the verdict."""


class NotEnabled(CannotRun):
    """A case needs a feature that the installation has off. The message names the setting that turns it on."""


class NotShown(CannotRun):
    """A case applies here, and something kept it from a result. The run cannot pass."""


class Blocked(NotShown):
    """A case cannot run because a component does not work."""


class ControllerCrashed(Blocked):
    """A job controller crashed during a scheduler's case. That is a failure of the controller."""

    def __init__(self, component: str, reason: str) -> None:
        super().__init__(reason)
        self.component = component
