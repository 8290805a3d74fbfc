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
"""An API server that has come back refuses requests until it is ready, and then while it finds its webhooks."""
Authorization = Callable[[str | None], str | None]
"""Gives the Authorization header. Its argument is a header that the server has just refused, if any."""


class ApiError(HarnessError):
    """The API server answered with an error."""

    def __init__(self, request: str, status: int, message: str, retry_after: str = "") -> None:
        super().__init__(f"{request}: {status}: {message}")
        self.status, self.message, self.retry_after = status, message, retry_after


class Unreachable(HarnessError):
    """The API server did not answer."""


class _NoAnswer(Unreachable):
    """To one request, which is worth sending again."""


class Api:
    """One cluster's API. Safe to share between threads.

    `patience` is how long a request keeps trying while the server is away or asks us to slow down.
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
        """The cluster's, in the kubeconfig."""
        self.patience = patience
        self.before_request: Callable[[], None] = lambda: None
        """May raise, to spare a request the wait for a server that is known to be silent."""
        self._pool = pool
        self._starting_until = 0.0
        self._was_away = False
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
            asked_pause = response.headers.get("Retry-After", "")
            raise ApiError(f"{method} {path}", response.status, _message(response.data), asked_pause)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._may_pass),
            wait=_pause,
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
            self._starting_until, self._was_away = time.monotonic() + STARTING_SECONDS, True
            raise _NoAnswer(f"cannot reach the API server at {self.host}: {cause}") from None

    def _may_pass(self, error: BaseException) -> bool:
        if not isinstance(error, ApiError):
            return isinstance(error, _NoAnswer)
        starting = error.status in (401, 403, 500, 503) and self._is_starting()
        return starting or error.status == 429 or (error.status == 503 and bool(error.retry_after))

    def _is_starting(self) -> bool:
        """It takes connections long before it answers them, so the time since the last refused one tells nothing."""
        if self._was_away:
            self._starting_until = time.monotonic() + STARTING_SECONDS
            with contextlib.suppress(_NoAnswer):
                answer = self._send("GET", f"{self.host}/readyz", None, {}, urllib3.Timeout(5.0))
                answer.drain_conn()
                self._was_away = answer.status >= 300
        return time.monotonic() < self._starting_until

    def text(self, path: str, **query: object) -> str:
        return self._read(self.open("GET", path, query)).decode(errors="replace")

    def proxied_text(self, path: str, read_seconds: float, **query: object) -> str:
        """From a node or a pod, which may be silent while the API server is well, so it is asked only once."""
        impatient = copy.copy(self)
        impatient.patience = 0
        return impatient.open("GET", path, query, read_seconds=read_seconds).data.decode(errors="replace")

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
        """The published roles allow `list` on most kinds and `get` on few, so either permission will do."""
        try:
            return self._unless_missing("GET", kind.path(namespace, name))
        except ApiError as error:
            if error.status != 403:
                raise
        return self._find_by_listing(kind, name, namespace)

    def _find_by_listing(self, kind: Kind, name: str, namespace: str | None) -> Obj | None:
        return next(iter(self.items(kind, namespace, fieldSelector=f"metadata.name={name}")), None)

    def listing(self, kind: Kind, namespace: str | None = None, **query: object) -> tuple[list[Obj], str]:
        """Every page of a list, and the resource version to watch from."""
        items: list[Obj] = []
        token = ""
        while True:
            page = self.call("GET", kind.path(namespace), **{**query, "limit": PAGE_SIZE, "continue": token})  # type: ignore[arg-type]
            items += [tidy(item, kind) for item in page.get("items") or ()]
            token = page["metadata"].get("continue")
            if not token:
                return items, page["metadata"].get("resourceVersion", "")

    def items(self, kind: Kind, namespace: str | None = None, **query: object) -> list[Obj]:
        """The objects of a kind; none where the cluster does not know the kind."""
        try:
            return self.listing(kind, namespace, **query)[0]
        except ApiError as error:
            if error.status == 404:
                return []
            raise

    def metadata(self, kind: Kind) -> list[Obj]:
        """The objects of a kind with nothing but their metadata, which spares the reading of large ones."""
        response = self.open(
            "GET", kind.path(), accept="application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
        )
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
        """Server-side apply."""
        return self.call(
            "PATCH", path_of(obj), obj, "application/apply-patch+yaml", fieldManager="gpu-conformance", force="true"
        )

    def patch(self, obj: Obj, change: Obj, subresource: str = "", *, strategic: bool = False) -> Obj | None:
        """A merge patch. Returns None where the object is gone."""
        content_type = f"application/{'strategic-' if strategic else ''}merge-patch+json"
        path = path_of(obj) + (f"/{subresource}" if subresource else "")
        return self._unless_missing("PATCH", path, change, content_type)

    def delete(self, obj: Obj, grace_seconds: int | None = None, *, cascade: str = "Background") -> None:
        """Deletes this very object: where it carries a uid, never a later one of the same name."""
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


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    if not isinstance(error, ApiError):
        return 0.25
    return float(error.retry_after) if error.retry_after.isdigit() else 1.0


def _message(body: bytes) -> str:
    try:
        return str(json.loads(body)["message"])
    except (ValueError, KeyError, TypeError):
        return body[:500].decode(errors="replace").strip()
