"""Who may ask: the Host, the Origin and the key. Whatever is not listed as open is guarded."""

import re
from hmac import compare_digest

from pydantic import SecretStr
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from moalign.app.service.errors import Problem, json_response
from moalign.app.service.settings import PREFIX, ServiceSettings, host_name, is_loopback

OPEN = re.compile(
    r"/(healthz|readyz|openapi\.json|docs|docs/assets/[^/]+|static/[^/]+|)"
)  # no data

_RECONCILE = re.compile(r"/reconcile(?:/key/(?P<key>[^/]*))?(?P<rest>/.*|)", re.DOTALL)
_STYLE = re.compile(r"/static/[^/]+\.css")  # a preview in a sandboxed frame is another site
_LOCAL_NAMES = ("127.0.0.1", "localhost", "::1")

Headers = dict[bytes, bytes]


class Guard:
    def __init__(self, app: ASGIApp, settings: ServiceSettings) -> None:
        self._app, self._settings = app, settings
        self._hosts = {*_LOCAL_NAMES, settings.host, *map(host_name, settings.allowed_hosts)}
        # Off loopback we cannot know our names, and a site that borrows one still lacks the key.
        self._any_host = not is_loopback(settings.host) and not settings.allowed_hosts
        self._with_cors = CORSMiddleware(
            self._with_key,
            allow_origins=[*settings.origins, *settings.reconcile_origins],
            allow_methods=("GET", "POST", "DELETE"),
            allow_headers=("*",),
            allow_private_network=True,
            expose_headers=("Retry-After", "X-Request-ID"),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = dict(scope["headers"])
        if refusal := self._wrong_host(scope, headers) or self._wrong_site(scope, headers):
            await json_response(Problem(refusal), 403)(scope, receive, send)
            return
        inner = self._with_cors if b"origin" in headers else self._with_key
        await inner(scope, receive, send)

    def _wrong_host(self, scope: Scope, headers: Headers) -> str | None:
        """A site can point its own name at this machine, and would then pass for us."""
        name = host_name(headers.get(b"host", b"").decode("latin-1").lower())
        if self._any_host or name in self._hosts or scope["path"] in ("/healthz", "/readyz"):
            return None
        return f"This service does not go by that Host. To allow it, set {PREFIX}ALLOWED_HOSTS."

    def _wrong_site(self, scope: Scope, headers: Headers) -> str | None:
        if b"origin" in headers:
            origin = headers[b"origin"].lower().decode("latin-1")
            allowed = (
                origin.partition("://")[2] == headers.get(b"host", b"").lower().decode("latin-1")
                or origin in self._settings.origins
                or (
                    origin in self._settings.reconcile_origins
                    and _RECONCILE.fullmatch(scope["path"])
                )
            )
        else:  # a browser sends none for a script or picture, nor for a link or frame
            allowed = headers.get(b"sec-fetch-site", b"none") in (b"none", b"same-origin") or (
                scope["method"] == "GET" and headers.get(b"sec-fetch-mode") == b"navigate"
            )
        if allowed or _STYLE.fullmatch(scope["path"]):
            return None
        setting = "RECONCILE_ORIGINS" if _RECONCILE.fullmatch(scope["path"]) else "ORIGINS"
        return f"Another site may not call this one. To allow it, set {PREFIX}{setting}."

    async def _with_key(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._is_admitted(scope):
            await self._app(scope, receive, send)
            return
        detail = "Send the API key as `Authorization: Bearer KEY`."
        if _RECONCILE.fullmatch(scope["path"]):
            detail += f" OpenRefine uses /reconcile/key/READ_KEY, with {PREFIX}READ_KEY set."
        refusal = json_response(Problem(detail), 401, {"WWW-Authenticate": "Bearer"})
        await refusal(scope, receive, send)

    def _is_admitted(self, scope: Scope) -> bool:
        if reconcile := _RECONCILE.fullmatch(scope["path"]):
            # Routes see the path without the key, and learn the prefix that the client used.
            base = scope["path"][: reconcile.start("rest")]
            scope.setdefault("state", {})["reconcile_base"] = base
            scope["path"] = "/reconcile" + reconcile["rest"].rstrip("/")
            if reconcile["key"] is not None:
                return _is_key(reconcile["key"].encode(), self._settings.read_key)
        headers = dict(scope["headers"])
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        given = token.strip() if scheme.lower() == b"bearer" else headers.get(b"x-api-key", b"")
        may_read = not self._settings.api_key or _is_key(given, self._settings.api_key)
        scope.setdefault("state", {})["may_read"] = may_read
        return may_read or bool(OPEN.fullmatch(scope["path"]))


def _is_key(given: bytes, key: SecretStr | None) -> bool:
    return bool(key and compare_digest(given, key.get_secret_value().encode()))
