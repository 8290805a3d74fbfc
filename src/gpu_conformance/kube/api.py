"""Raw JSON over the Kubernetes API. It needs few libraries, so that the fake GPU agent can use it inside a pod."""

import contextlib
import copy
import json
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, cast
from urllib.parse import urlencode

import tenacity
import urllib3
from urllib3 import Timeout

from gpu_conformance.errors import HarnessError
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import POD, Kind, Obj, kind_of

_JSON = "application/json"
PAGE_SIZE = 500
REQUEST_SECONDS = 40.0
STARTING_SECONDS = 8.0
"""A restarted API server refuses requests until it is ready, and for up to this long after, as it finds webhooks."""
Response = urllib3.BaseHTTPResponse
Authorization = Callable[[str | None], str | None]
"""Returns the Authorization header. The argument is a header that the server has just rejected, if any."""


class ApiError(HarnessError):
    def __init__(self, request: str, status: int, message: str, retry_after: str = "") -> None:
        super().__init__(f"{request}: {status}: {message}")
        self.status, self.message, self.retry_after = status, message, retry_after


class Unreachable(HarnessError):
    """The API server did not answer."""


class _NoAnswer(Unreachable):
    """One request got no answer, and may be retried."""


class Api:
    """One cluster's API, safe to share between threads. A transient failure is retried for `patience` seconds."""

    def __init__(
        self, host: str, pool: urllib3.PoolManager, authorization: Authorization = lambda _: None, patience: float = 30
    ) -> None:
        self.host = host.rstrip("/")
        self.name = ""  # in the kubeconfig
        self.patience = patience
        self.before_request: Callable[[], None] = lambda: None
        """A hook that may raise, so that a request fails at once when the server is known to be down."""
        self._pool, self._authorization = pool, authorization
        self._starting_until, self._was_unreachable = 0.0, False

    def open(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        body: Any = None,
        content_type: str = _JSON,
        read_seconds: float = REQUEST_SECONDS,
        accept: str = "*/*",
    ) -> Response:
        """Sends a request and returns the response with its body unread."""
        given = {key: value for key, value in (query or {}).items() if value not in (None, "")}
        url = self.host + path + (f"?{urlencode(given)}" if given else "")
        headers = {"Content-Type": content_type, "Accept": accept, "User-Agent": "gpu-conformance"}
        content = None if body is None else json.dumps(body)

        def attempt() -> Response:
            self.before_request()
            response = self._send(method, url, content, headers, Timeout(connect=5.0, read=read_seconds))
            if response.status < 300:
                return response
            retry_after = response.headers.get("Retry-After", "")
            raise ApiError(f"{method} {path}", response.status, _message(response.data), retry_after)

        retry, stop = tenacity.retry_if_exception(self._is_transient), tenacity.stop_before_delay(self.patience)
        return tenacity.Retrying(retry=retry, stop=stop, wait=_retry_delay, reraise=True)(attempt)

    def _send(self, method: str, url: str, body: str | None, headers: dict[str, str], timeout: Timeout) -> Response:
        def send(credential: str | None) -> Response:
            signed = headers | ({"Authorization": credential} if credential else {})
            return self._pool.request(
                method, url, body=body, headers=signed, timeout=timeout, retries=False, preload_content=False
            )

        try:
            response = send(credential := self._authorization(None))
            if response.status == 401 and credential:
                response.drain_conn()
                response = send(self._authorization(credential))
            if response.status >= 300:
                response.read(cache_content=True)
            return response
        except urllib3.exceptions.HTTPError as cause:
            self._starting_until, self._was_unreachable = time.monotonic() + STARTING_SECONDS, True
            raise _NoAnswer(f"cannot reach the API server at {self.host}: {cause}") from None

    def _is_transient(self, error: BaseException) -> bool:
        if not isinstance(error, ApiError):
            return isinstance(error, _NoAnswer)
        starting = error.status in (401, 403, 500, 503) and self._is_starting()
        return starting or error.status == 429 or (error.status == 503 and bool(error.retry_after))

    def _is_starting(self) -> bool:
        """Asks `/readyz` after an outage, because the server accepts connections long before it is ready."""
        if self._was_unreachable:
            self._starting_until = time.monotonic() + STARTING_SECONDS
            with contextlib.suppress(_NoAnswer):
                answer = self._send("GET", f"{self.host}/readyz", None, {}, Timeout(5.0))
                answer.drain_conn()
                self._was_unreachable = answer.status >= 300
        return time.monotonic() < self._starting_until

    def text(self, path: str, **query: object) -> str:
        return self._read(self.open("GET", path, query)).decode(errors="replace")

    def proxied_text(self, path: str, read_seconds: float, **query: object) -> str:
        """Reads from a node or a pod, with no retries, because it may be down while the API server is up."""
        no_retries = copy.copy(self)
        no_retries.patience = 0
        return no_retries.open("GET", path, query, read_seconds=read_seconds).data.decode(errors="replace")

    def call(self, method: str, path: str, body: Any = None, content_type: str = _JSON, **query: object) -> Obj:
        return cast(Obj, json.loads(self._read(self.open(method, path, query, body, content_type))))

    def _read(self, response: Response) -> bytes:
        try:
            return response.data
        except urllib3.exceptions.HTTPError as cause:
            raise Unreachable(f"the API server at {self.host} broke off its answer: {cause}") from None

    def get(self, kind: Kind, name: str, namespace: str | None = None) -> Obj | None:
        """Gets an object, by listing if `get` is forbidden: the published roles allow only `list` on most kinds."""
        with _ignoring(403):
            with _ignoring(404):
                return self.call("GET", kind.path(namespace, name))
            return None
        return self._find_by_listing(kind, name, namespace)

    def _find_by_listing(self, kind: Kind, name: str, namespace: str | None) -> Obj | None:
        return next(iter(self.items(kind, namespace, fieldSelector=f"metadata.name={name}")), None)

    def listing(self, kind: Kind, namespace: str | None = None, **query: object) -> tuple[list[Obj], str]:
        """Returns the items of all pages of a list, and the resource version to watch from."""
        items: list[Obj] = []
        token = ""
        while True:
            page = self.call("GET", kind.path(namespace), **{**query, "limit": PAGE_SIZE, "continue": token})  # type: ignore[arg-type]
            items += [tidy(item, kind) for item in page.get("items") or ()]
            if not (token := page["metadata"].get("continue")):
                return items, page["metadata"].get("resourceVersion", "")

    def items(self, kind: Kind, namespace: str | None = None, **query: object) -> list[Obj]:
        """Returns the objects of a kind, or none if the cluster does not serve the kind."""
        with _ignoring(404):
            return self.listing(kind, namespace, **query)[0]
        return []

    def metadata(self, kind: Kind) -> list[Obj]:
        """Returns only the metadata of the objects of a kind, which avoids reading large ones."""
        only_metadata = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
        response = self.open("GET", kind.path(), accept=only_metadata)
        return [tidy(item, kind) for item in json.loads(self._read(response))["items"] or ()]

    def create(self, obj: Obj, *, dry_run: bool = False) -> Obj:
        path = kind_of(obj).path(objects.namespace(obj))
        before = self._starting_until
        try:
            return self.call("POST", path, obj, dryRun="All" if dry_run else None)
        except ApiError as error:
            if error.status != 409 or self._starting_until == before:
                raise
        # The first try arrived, and only its answer was lost. The roles let us create some kinds that we may not read.
        with contextlib.suppress(ApiError):
            return self._find_by_listing(kind_of(obj), objects.name(obj), objects.namespace(obj)) or obj
        return obj

    def apply(self, obj: Obj) -> Obj:
        content_type = "application/apply-patch+yaml"
        return self.call("PATCH", path_of(obj), obj, content_type, fieldManager="gpu-conformance", force="true")

    def patch(self, obj: Obj, change: Obj, subresource: str = "", *, strategic: bool = False) -> Obj | None:
        """Sends a merge patch. Returns None if the object is gone."""
        content_type = f"application/{'strategic-' if strategic else ''}merge-patch+json"
        with _ignoring(404):
            return self.call("PATCH", path_of(obj) + (f"/{subresource}" if subresource else ""), change, content_type)
        return None

    def delete(self, obj: Obj, grace_seconds: int | None = None, *, cascade: str = "Background") -> None:
        """Deletes the object. If it has a uid, a newer object with the same name is left alone."""
        options: Obj = {"propagationPolicy": cascade, "gracePeriodSeconds": grace_seconds}
        if "uid" in obj["metadata"]:
            options["preconditions"] = {"uid": objects.uid(obj)}
        with _ignoring(404, 409):
            self.call("DELETE", path_of(obj), options)

    def log(self, pod: Obj, container: str, **query: object) -> str:
        return self.text(f"{POD.path(objects.namespace(pod), objects.name(pod))}/log", container=container, **query)


@contextlib.contextmanager
def _ignoring(*statuses: int) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status not in statuses:
            raise


def path_of(obj: Obj) -> str:
    return kind_of(obj).path(objects.namespace(obj), objects.name(obj))


def tidy(item: Obj, kind: Kind) -> Obj:
    """Adds the type, which lists leave out, and drops the bulky field ownership."""
    item["apiVersion"], item["kind"] = kind.api_version, kind.name
    item["metadata"].pop("managedFields", None)
    return item


def _retry_delay(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    if not isinstance(error, ApiError):
        return 0.25
    return float(error.retry_after) if error.retry_after.isdigit() else 1.0


def _message(body: bytes) -> str:
    try:
        return str(json.loads(body)["message"])
    except (ValueError, KeyError, TypeError):
        return body[:500].decode(errors="replace").strip()
