"""Raw JSON over the Kubernetes API. It needs few libraries, so that the fake GPU agent can use it inside a pod."""

import contextlib
import copy
import json
import time
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlencode

import tenacity
import urllib3

from gpu_conformance.errors import HarnessError
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import POD, Kind, Obj, kind_of

PAGE_SIZE = 500
REQUEST_SECONDS = 40.0
STARTING_SECONDS = 8.0
"""A restarted API server refuses requests until it is ready, and for up to this long after, as it finds webhooks."""
Authorization = Callable[[str | None], str | None]
"""Returns the Authorization header. The argument is a header that the server has just rejected, if any."""


class ApiError(HarnessError):
    """The API server answered with an error."""

    def __init__(self, request: str, status: int, message: str, retry_after: str = "") -> None:
        super().__init__(f"{request}: {status}: {message}")
        self.status, self.message, self.retry_after = status, message, retry_after


class Unreachable(HarnessError):
    """The API server did not answer."""


class _NoAnswer(Unreachable):
    """One request got no answer, and may be retried."""


class Api:
    """One cluster's API. Safe to share between threads.

    `patience` is how long a request is retried, in seconds, while the server is unreachable or throttling.
    """

    def __init__(
        self,
        host: str,
        pool: urllib3.PoolManager,
        authorization: Authorization = lambda _: None,
        patience: float = 30.0,
    ) -> None:
        self.host = host.rstrip("/")
        self.name = ""
        """The cluster's name in the kubeconfig."""
        self.patience = patience
        self.before_request: Callable[[], None] = lambda: None
        """A hook that may raise, so that a request fails at once when the server is known to be down."""
        self._pool = pool
        self._starting_until = 0.0
        self._was_unreachable = False
        self._authorization = authorization

    def open(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        body: Any = None,
        content_type: str = "application/json",
        read_seconds: float = REQUEST_SECONDS,
        accept: str = "*/*",
    ) -> urllib3.BaseHTTPResponse:
        """Sends a request and returns the response with its body unread."""
        given = {key: value for key, value in (query or {}).items() if value not in (None, "")}
        url = self.host + path + (f"?{urlencode(given)}" if given else "")
        headers = {"Content-Type": content_type, "Accept": accept, "User-Agent": "gpu-conformance"}
        content = None if body is None else json.dumps(body)

        def attempt() -> urllib3.BaseHTTPResponse:
            self.before_request()
            response = self._send(method, url, content, headers, urllib3.Timeout(connect=5.0, read=read_seconds))
            if response.status < 300:
                return response
            retry_after = response.headers.get("Retry-After", "")
            raise ApiError(f"{method} {path}", response.status, _message(response.data), retry_after)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._is_transient),
            wait=_retry_delay,
            stop=tenacity.stop_before_delay(self.patience),
            reraise=True,
        )
        return retrying(attempt)

    def _send(
        self, method: str, url: str, body: str | None, headers: dict[str, str], timeout: urllib3.Timeout
    ) -> urllib3.BaseHTTPResponse:
        def send(credential: str | None) -> urllib3.BaseHTTPResponse:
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
                answer = self._send("GET", f"{self.host}/readyz", None, {}, urllib3.Timeout(5.0))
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

    def call(
        self, method: str, path: str, body: Any = None, content_type: str = "application/json", **query: object
    ) -> Obj:
        answer: Obj = json.loads(self._read(self.open(method, path, query, body, content_type)))
        return answer

    def _read(self, response: urllib3.BaseHTTPResponse) -> bytes:
        try:
            return response.data
        except urllib3.exceptions.HTTPError as cause:
            raise Unreachable(f"the API server at {self.host} broke off its answer: {cause}") from None

    def _unless_missing(
        self, method: str, path: str, body: Any = None, content_type: str = "application/json"
    ) -> Obj | None:
        try:
            return self.call(method, path, body, content_type)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def get(self, kind: Kind, name: str, namespace: str | None = None) -> Obj | None:
        """Gets an object, by listing if `get` is forbidden: the published roles allow only `list` on most kinds."""
        try:
            return self._unless_missing("GET", kind.path(namespace, name))
        except ApiError as error:
            if error.status != 403:
                raise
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
            token = page["metadata"].get("continue")
            if not token:
                return items, page["metadata"].get("resourceVersion", "")

    def items(self, kind: Kind, namespace: str | None = None, **query: object) -> list[Obj]:
        """Returns the objects of a kind, or none if the cluster does not serve the kind."""
        try:
            return self.listing(kind, namespace, **query)[0]
        except ApiError as error:
            if error.status == 404:
                return []
            raise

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
        """Creates or updates the object with server-side apply."""
        return self.call(
            "PATCH", path_of(obj), obj, "application/apply-patch+yaml", fieldManager="gpu-conformance", force="true"
        )

    def patch(self, obj: Obj, change: Obj, subresource: str = "", *, strategic: bool = False) -> Obj | None:
        """Sends a merge patch. Returns None if the object is gone."""
        content_type = f"application/{'strategic-' if strategic else ''}merge-patch+json"
        path = path_of(obj) + (f"/{subresource}" if subresource else "")
        return self._unless_missing("PATCH", path, change, content_type)

    def delete(self, obj: Obj, grace_seconds: int | None = None, *, cascade: str = "Background") -> None:
        """Deletes the object. If it has a uid, a newer object with the same name is left alone."""
        options: Obj = {"propagationPolicy": cascade, "gracePeriodSeconds": grace_seconds}
        if "uid" in obj["metadata"]:
            options["preconditions"] = {"uid": objects.uid(obj)}
        try:
            self._unless_missing("DELETE", path_of(obj), options)
        except ApiError as error:
            if error.status != 409:
                raise

    def log(self, pod: Obj, container: str, **query: object) -> str:
        return self.text(f"{POD.path(objects.namespace(pod), objects.name(pod))}/log", container=container, **query)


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
