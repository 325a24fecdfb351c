"""The way to one alert's address: a JSON webhook, or any other service through Apprise."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol
from urllib.parse import urlsplit

from plugin.config import ClientTls, ConfigError, is_loopback
from plugin.node.deliver.replies import DELIVERED, Disposition, Reply, Unavailable
from plugin.node.http import Session, reaching, retry_after_s, status_line
from plugin.node.tls import client_context

TIMEOUT_S = 5.0  # an alert is soon stale, and the next one waits behind it
_ABOUT_THE_ALERT = (400, 413, 415, 422)


@dataclass(frozen=True)
class AlertMessage:
    payload: Mapping[str, object]  #: what a webhook gets as JSON
    title: str  #: with `text`, what people get by mail or chat
    text: str


class AlertSender(Protocol):
    address: str  #: scheme and host alone, since the rest of such a URL is often a secret

    def send(self, message: AlertMessage) -> Reply:
        """Try once. A failure of the peer or the network is a Reply too."""


def alert_sender_for(url: str, key: str, tls: ClientTls | None = None) -> AlertSender:
    """Make the sender for a URL. `key` names its table in the ConfigError for one that cannot be used."""
    try:
        scheme = urlsplit(url).scheme
        return _Webhook(url, key, tls) if scheme in ("http", "https") else _Apprise(url, key, tls)
    except ValueError:
        raise ConfigError(f"{key}.url: must be like https://alerts.example.org/hook") from None


class _Webhook:
    def __init__(self, url: str, key: str, tls: ClientTls | None) -> None:
        parts = urlsplit(url)
        if not parts.hostname or parts.port == 0:
            raise ValueError
        if parts.scheme == "http" and (tls or not is_loopback(parts.hostname)):
            raise ConfigError(f"{key}.url: must begin with https:// to leave this machine or to use tls")
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._url, self._tls = url, client_context(tls or ClientTls(), f"{key}.tls")

    def send(self, message: AlertMessage) -> Reply:
        try:
            with reaching(), Session(self._tls, TIMEOUT_S) as session:
                answer = session.post(self._url, json=message.payload, stream=True)
                answer.close()  # unread, since only the status counts
        except Unavailable as error:
            return Reply(Disposition.RETRY, str(error))
        if 200 <= answer.status_code < 300:
            return DELIVERED
        disposition = Disposition.REFUSED if answer.status_code in _ABOUT_THE_ALERT else Disposition.RETRY
        return Reply(disposition, status_line(answer), retry_after_s=retry_after_s(answer))


class _Apprise:
    def __init__(self, url: str, key: str, tls: ClientTls | None) -> None:
        try:
            import apprise
        except ImportError:
            raise ConfigError(
                f'{key}.url: a scheme other than http and https needs: pip install "scoutmark[alerts]"'
            ) from None
        if tls:
            raise ConfigError(f"{key}.tls goes with an https:// url only")
        service = apprise.Apprise.instantiate(url)
        if service is None:
            raise ConfigError(f"{key}.url: Apprise does not understand it")
        self.address = f"{urlsplit(url).scheme}://"
        self._service = apprise.Apprise(service)

    def send(self, message: AlertMessage) -> Reply:
        if self._service.notify(title=message.title, body=message.text):
            return DELIVERED
        return Reply(Disposition.RETRY, "Apprise could not send it")
