"""The node's settings, read from one TOML file. An unknown key is an error, so that no typo is silent."""

import difflib
import ipaddress
import re
import tomllib
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from algorithms.result import COIL_LENGTHS_MM, BodyOptions, Verdict
from dicom_io.reading.limits import MAX_FRAMES
from dicom_io.writing import DEFAULT_OBJECTS, ObjectKind
from plugin.localizers import LocalizerRule


class ConfigError(Exception):
    """The file cannot be used. Each line of the message names a key and its fault."""


class Event(StrEnum):
    """What an alert tells."""

    CHECK = "check"  #: the images contradict a typed value
    CLEARED = "cleared"  #: a repeat has confirmed the entry, or more images have withdrawn the alarm
    ENTRY = "entry"  #: a pre-scan has shown whether the head or the feet went in first
    NECK_AHEAD = "neck_ahead"  #: the neck of a patient who goes in feet first is about to arrive


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _ae_title(text: str) -> str:
    title = text.strip(" ")  # PS3.5, table 6.2-1: spaces at either end are not significant
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title):
        raise ValueError(f"{text!a} is no AE title: use 1 to 16 ASCII characters, and no backslash")
    return title


def _host(text: str) -> str:
    host = text.strip(" ")
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?", host, re.ASCII):
        try:
            ipaddress.ip_address(host)
        except ValueError:
            raise ValueError(f"{text!a} is no host name or IP address (give no scheme or port)") from None
    return host


def _http_root(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be like https://host.example.org/path")
    if parts.username or parts.query or parts.fragment:
        raise ValueError("must hold no user, password or query")
    return parts.geturl().rstrip("/")


def _filled(value: object) -> object:
    if value == [] or (isinstance(value, str) and not value.strip()):
        raise ValueError("must not be empty; fill it in, or remove the key")
    return value


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context or Path.cwd()
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(f"{path}: no such user") from None


def _existing(path: Path) -> Path:
    try:
        path.stat()
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    return path


AETitle = Annotated[str, AfterValidator(_ae_title)]
Host = Annotated[str, AfterValidator(_host)]
Port = Annotated[int, Field(ge=0, le=65535, strict=True)]  #: 0 lets the system choose
Filled = BeforeValidator(_filled)
Name = Annotated[str, Filled]
Secret = Annotated[SecretStr, Filled]
Location = Annotated[Path, Filled, AfterValidator(_beside_the_file)]
Existing = Annotated[Location, AfterValidator(_existing)]
Amount = Annotated[float, Field(gt=0, le=1e9, strict=True)]
Count = Annotated[int, Field(gt=0, strict=True)]
CoilLength = Annotated[float, Field(ge=COIL_LENGTHS_MM[0], le=COIL_LENGTHS_MM[1], strict=True)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                near = difflib.get_close_matches(key.lower(), cls.model_fields, 1)
                hint = f"did you mean {near[0]}?" if near else f"known here: {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key {key!a}; {hint}")
        return values


class ServerTls(_Table):
    certificate: Existing
    key: Existing


class ListenTls(ServerTls):
    ca: Existing  #: every caller must show a certificate that this authority signed


class ClientTls(_Table):
    ca: Existing | None = None  #: None trusts the system's authorities
    certificate: Existing | None = None
    key: Existing | None = None

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("certificate and key go together")
        return self


class Caller(_Table):
    ae_title: AETitle
    addresses: tuple[IPvAnyNetwork, ...] = ()  #: empty allows any address


class Listen(_Table):
    host: Host = "127.0.0.1"
    port: Port = 11112
    ae_title: AETitle = "SCOUTMARK"
    allowed_callers: tuple[Caller, ...] = ()  #: empty allows any caller, on loopback only
    tls: ListenTls | None = None

    @field_validator("allowed_callers", mode="before")
    @classmethod
    def _titles_alone(cls, callers: Any) -> Any:
        if not isinstance(callers, list | tuple):
            return callers
        return [{"ae_title": caller} if isinstance(caller, str) else caller for caller in callers]

    @model_validator(mode="after")
    def _closed_to_strangers(self) -> Self:
        if not self.allowed_callers and not is_loopback(self.host):
            raise ValueError(f"host {self.host} is open to the network, so allowed_callers must name callers")
        return self


class Destination(_Table):
    """A C-STORE peer (`ae_title`, `host`, `port`) or the root of a DICOMweb service (`url`)."""

    name: str = Field(default="", pattern=r"^[ -~]*$")  #: of its queue; `Config` fills it in
    ae_title: AETitle | None = None
    host: Host | None = None
    port: Annotated[Port, Field(ge=1)] | None = None
    url: Annotated[str, AfterValidator(_http_root)] | None = None
    username: str | None = None
    password: Secret | None = None
    token: Secret | None = None
    tls: ClientTls | None = None
    callers: tuple[AETitle, ...] = ()  #: empty takes the results of every caller
    scanners: tuple[Name, ...] = ()  #: Station Names; empty takes the results of every scanner
    objects: Annotated[frozenset[ObjectKind], Filled] = DEFAULT_OBJECTS
    verdicts: Annotated[frozenset[Verdict], Filled] = frozenset(Verdict)
    plain_report: bool = False  #: Comprehensive SR in place of Comprehensive 3D SR
    timeout_s: Amount = 30.0

    @model_validator(mode="after")
    def _one_protocol(self) -> Self:
        given = {key for key, value in self if value is not None}
        peer, secrets = {"ae_title", "host", "port"}, given & {"username", "password", "token"}
        if self.url is None:
            if peer - given:
                raise ValueError(f"{' and '.join(sorted(peer - given))} missing (or give url, for DICOMweb)")
            if secrets:
                raise ValueError(f"{min(secrets)} goes with url only")
        elif peer & given:
            raise ValueError(f"url and {min(peer & given)} do not go together")
        elif secrets not in (set(), {"token"}, {"username", "password"}):
            raise ValueError("give username and password, or token")
        elif self.url.startswith("http:") and (
            self.tls or (secrets and not is_loopback(urlsplit(self.url).hostname or ""))
        ):
            raise ValueError("url must begin with https:// to use tls, password or token")
        return self

    @property
    def address(self) -> str:
        return self.url or f"{self.ae_title}@{self.host}:{self.port}"


class Alert(_Table):
    """A webhook, or a service that Apprise knows."""

    url: Secret  #: it often holds a token
    name: str = Field(default="", pattern=r"^[ -~]*$")  #: of its queue; `Config` fills it in
    events: Annotated[frozenset[Event], Filled] = frozenset({Event.CHECK, Event.CLEARED})
    scanners: tuple[Name, ...] = ()  #: Station Names; empty tells of every scanner
    tls: ClientTls | None = None


class Web(_Table):
    host: Host = "127.0.0.1"
    port: Port = 8080
    password: Secret | None = None
    tls: ServerTls | None = None
    allowed_hosts: tuple[Host, ...] = ()  #: names by which browsers reach the page, besides `host`
    public_url: Annotated[str, AfterValidator(_http_root)] | None = None  #: for the links in alerts

    @model_validator(mode="after")
    def _closed_to_strangers(self) -> Self:
        if not is_loopback(self.host) and not (self.password and self.tls):
            raise ValueError(f"host {self.host} is open to the network, so password and tls must be set")
        return self


class Analysis(_Table):
    models_dir: Existing | None = None
    coil_length_mm: CoilLength = BodyOptions().coil_length_mm
    send_sar_plot: bool = False  #: adds "sar" to the objects of each destination that names none
    workers: Annotated[Count, Field(le=64)] = 1
    timeout_s: Amount = 120.0


class Scanner(_Table):
    """What differs for one scanner."""

    coil_length_mm: CoilLength


class Completion(_Table):
    quiet_s: Amount = 2.0
    late_quiet_s: Amount = 15.0  #: before a revision that only adds landmarks
    unchecked_wait_s: Annotated[float, Field(ge=0, le=1e9, strict=True)] = 30.0  #: for a better localizer


class Localizers(_Table):
    """Which series are analysed."""

    only: bool = True
    names: tuple[Name, ...] = LocalizerRule().names
    exclude_names: tuple[Name, ...] = ()
    first_series: bool = LocalizerRule().first_series
    max_age_hours: Amount | None = None
    several_planes: bool = LocalizerRule().several_planes
    coarse_pixel_mm: Amount | None = LocalizerRule().coarse_pixel_mm

    @property
    def rule(self) -> LocalizerRule:
        return LocalizerRule(
            self.names, self.several_planes, self.coarse_pixel_mm, self.exclude_names, self.first_series
        )


class Limits(_Table):
    object_mb: Amount = 1024.0
    series_images: Annotated[Count, Field(le=MAX_FRAMES)] = MAX_FRAMES
    series_mb: Amount = 4096.0
    associations: Annotated[Count, Field(le=256)] = 64
    idle_s: Amount = 60.0
    min_free_mb: Amount | None = None  #: None is a tenth of the disk, and at most 1000


class Retention(_Table):
    images_hours: Amount = 24.0
    results_days: Amount = 30.0
    audit_days: Amount = 365.0


_Queue = TypeVar("_Queue", Destination, Alert)


def _with_names(tables: tuple[_Queue, ...], names: list[str]) -> tuple[_Queue, ...]:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{name} is there twice; remove one, or give each its own name")
    return tuple(table.model_copy(update={"name": name}) for table, name in zip(tables, names, strict=True))


class Config(_Table):
    data_dir: Location = Field(default=Path("scoutmark-data"), validate_default=True)
    listen: Listen = Listen()
    destinations: tuple[Destination, ...] = ()
    alerts: tuple[Alert, ...] = ()
    scanners: dict[Name, Scanner] = {}  #: by Station Name
    web: Web | None = None
    analysis: Analysis = Analysis()
    completion: Completion = Completion()
    localizers: Localizers = Localizers()
    limits: Limits = Limits()
    retention: Retention = Retention()

    @field_validator("destinations")
    @classmethod
    def _named(cls, destinations: tuple[Destination, ...]) -> tuple[Destination, ...]:
        """The AE title names the queue where it can, so that the queue outlives a change of address."""
        titles = Counter(peer.ae_title for peer in destinations)
        names = [
            peer.name or (peer.ae_title if peer.ae_title and titles[peer.ae_title] == 1 else peer.address)
            for peer in destinations
        ]
        return _with_names(destinations, names)

    @field_validator("alerts")
    @classmethod
    def _numbered(cls, alerts: tuple[Alert, ...]) -> tuple[Alert, ...]:
        return _with_names(alerts, [alert.name or f"alerts[{n}]" for n, alert in enumerate(alerts, 1)])

    def objects_for(self, destination: Destination) -> frozenset[ObjectKind]:
        if self.analysis.send_sar_plot and "objects" not in destination.model_fields_set:
            return destination.objects | {ObjectKind.SAR}
        return destination.objects

    def body_options(self, scanner: str) -> BodyOptions:
        return BodyOptions((self.scanners.get(scanner) or self.analysis).coil_length_mm)

    @model_validator(mode="after")
    def _callers_can_call(self) -> Self:
        allowed = {caller.ae_title for caller in self.listen.allowed_callers}
        for number, peer in enumerate(self.destinations, 1):
            if allowed and (unknown := set(peer.callers) - allowed):
                raise ValueError(
                    f"destinations[{number}].callers: {min(unknown)} is not in listen.allowed_callers"
                )
        return self


#: pydantic's words for Python types, in TOML's.
_PLAIN = {
    "tuple_type": "must be a list: [...] for values, [[...]] for tables",
    "frozen_set_type": "must be a list, in [...]",
    "dict_type": "must be a table",
    "bool_parsing": "must be true or false",
    "model_type": "must be a table",
    "int_type": "must be a whole number, without quotes",
    "float_type": "must be a number, without quotes",
    "string_type": "must be text in quotes",
    "path_type": "must be a path in quotes",
    "missing": "is missing",
}


def load_config(path: Path | None = None) -> Config:
    """The settings in `path`, or the defaults. Relative paths start at the file's folder."""
    if path is None:
        return Config()
    try:
        source = path.read_text(encoding="utf-8-sig")
        return Config.model_validate(tomllib.loads(source), context=path.absolute().parent)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it again with the encoding UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        hint = "; it holds no-break spaces, as text pasted from a page does" if "\xa0" in source else ""
        raise ConfigError(f"{path}: not valid TOML: {error}{hint}") from None
    except ValidationError as error:
        lines = []
        for fault in error.errors():
            key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
            text = _PLAIN.get(fault["type"], fault["msg"].removeprefix("Value error, "))
            text = text.replace("Input should", "must")
            lines.append(": ".join(filter(None, (str(path), key.lstrip("."), text))))
        raise ConfigError("\n".join(lines)) from None
