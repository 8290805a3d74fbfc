"""Whether the cluster was answering. A watch is silent both when nothing happens and when the API server has hung."""

import contextlib
import copy
import threading
import time
from collections.abc import Callable, Iterator

from gpu_conformance.errors import HarnessError
from gpu_conformance.kube.api import ApiError, Unreachable
from gpu_conformance.kube.cache import Cache

PERIOD_SECONDS = 1.0
SLOW_SECONDS = 3.0  # a faster answer only means that the machine is busy


class ApiHealth:
    """Asks each second whether the API server and etcd are ready, until the cache is closed.

    `restarts` returns a server's name for each time that it has exited unexpectedly.
    """

    def __init__(self, cache: Cache, restarts: Callable[[], list[str]] = list) -> None:
        self._cache, self._restarts = cache, restarts
        self._api = copy.copy(cache.api)
        self._api.patience = 0
        self._silent_since: float | None = None
        self._is_planned = False
        self._silences: list[tuple[float, float]] = []
        self._earlier_restarts = restarts()
        cache.api.before_request = self.abort
        threading.Thread(target=self._listen, name="api_health", daemon=True).start()

    def abort(self) -> None:
        """Raises if the cluster has been silent for so long that no wait means anything."""
        if self._silence > self._cache.limits.react / 2 and not self._cache.closed.is_set():
            raise Unreachable("the API server or etcd has stopped answering")

    @contextlib.contextmanager
    def planned_outage(self) -> Iterator[None]:
        """Wraps a block that restarts the API server on purpose, and that ends once it is ready."""
        self._is_planned = True
        try:
            yield
        finally:
            self._silent_since, self._is_planned = None, False

    def comes_back(self) -> bool:
        """Waits for the end of a silence, unless it has lasted too long already."""
        while SLOW_SECONDS < self._silence < self._cache.limits.clean_up:
            time.sleep(PERIOD_SECONDS / 4)
        return self._silence <= SLOW_SECONDS

    def outage_since_now(self) -> Callable[[], str]:
        """Returns a function that describes any outage since now. No component is to blame for an outage."""
        start, restarts = time.monotonic(), self.restarts()

        def outage() -> str:
            # After a long silence, components lose their leases and restart.
            react = self._cache.limits.react
            silent = sum(
                end - begin for begin, end in self._silences if end + (react if end - begin > react / 2 else 0) > start
            )
            if self._silence > SLOW_SECONDS or silent > react / 3:
                return f"the API server or etcd did not answer for {silent + self._silence:.0f} s"
            new = self.restarts()[len(restarts) :]
            return f"{new[0]} restarted" if new else ""

        return outage

    def restarts(self) -> list[str]:
        return self._restarts()[len(self._earlier_restarts) :]

    def incidents(self) -> list[str]:
        lasted = [end - begin for begin, end in self._silences if end - begin > self._cache.limits.react / 3]
        silences = [f"the API server or etcd did not answer for {seconds:.0f} s" for seconds in lasted]
        return silences + [f"{server} restarted during the run" for server in self.restarts()]

    @property
    def _silence(self) -> float:
        since = self._silent_since
        return 0 if since is None or self._is_planned else time.monotonic() - since

    def _listen(self) -> None:
        while not self._cache.closed.wait(PERIOD_SECONDS):
            since = self._silent_since = self._silent_since or time.monotonic()
            if self._answers():
                if self._silence > SLOW_SECONDS:
                    self._silences.append((since, time.monotonic()))
                self._silent_since = None

    def _answers(self) -> bool:
        try:
            self._api.open("GET", "/readyz", read_seconds=2 * SLOW_SECONDS).drain_conn()
        except ApiError as error:
            return error.status < 500
        except HarnessError as error:  # our own credentials may fail, which each request reports by itself
            return not isinstance(error, Unreachable)
        return True
