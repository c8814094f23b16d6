"""How the service runs. Each setting is also a MOALIGN_* environment variable."""

import re
from ipaddress import ip_address
from typing import Annotated, Any, Self

from pydantic import (
    AliasChoices,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from moalign.model.errors import InputError

PREFIX = "MOALIGN_"
SHARED_METRICS = "PROMETHEUS_MULTIPROC_DIR"  # names the folder where workers pool their counts


def _listed(value: str | tuple[str, ...]) -> list[str]:
    names = value.replace(",", " ").split() if isinstance(value, str) else value
    return [name.lower().rstrip("/") for name in names]


def host_name(host: str) -> str:
    """Without its port, as a Host header or a URL has it."""
    host = host.rpartition("://")[2]
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return host.partition(":")[0] if host.count(":") == 1 else host


Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_listed)]


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, str_strip_whitespace=True
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    workers: int = Field(1, ge=1)
    threads: int = Field(1, ge=1)  # cores for one piece of model work
    device: str = "auto"
    api_key: SecretStr | None = None
    read_key: SecretStr | None = None  # opens /reconcile only
    allowed_hosts: Names = ()
    origins: Names = ()
    reconcile_origins: Names = ("http://127.0.0.1:3333", "http://localhost:3333")  # OpenRefine's
    # Whose X-Forwarded-Proto and -For are believed. uvicorn's own variable serves too.
    trusted_proxies: Names = Field(
        ("127.0.0.1", "::1"),
        validation_alias=AliasChoices(f"{PREFIX}TRUSTED_PROXIES", "FORWARDED_ALLOW_IPS"),
    )
    queue: int = Field(128, ge=1)  # requests in progress in one worker
    max_body: int = Field(32 * 2**20, ge=1)  # bytes
    drain_seconds: int = Field(30, ge=0)
    poll_seconds: float = Field(1.0, gt=0)  # how often to look for a retrained bundle

    @classmethod
    def of(cls, **given: Any) -> Self:
        """What is given and not None, over the environment. Raises InputError."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise InputError(f"{name} ({PREFIX}{name.upper()}): {first['msg']}.") from None

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if not is_loopback(self.host) and not self.api_key:
            raise InputError(
                f"Other machines can reach {self.host}, so serving there needs a key. "
                f"Set {PREFIX}API_KEY to a long random string, or serve on 127.0.0.1."
            )
        if self.read_key and self.read_key == self.api_key:
            raise InputError(
                f"{PREFIX}READ_KEY goes in URLs, so it must differ from {PREFIX}API_KEY."
            )
        if self.read_key and not re.fullmatch(r"[\w~-]+", self.read_key.get_secret_value(), re.A):
            raise InputError(f"{PREFIX}READ_KEY goes in URLs: use only letters, digits, - and _.")
        return self


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
