"""TLS contexts from the configuration. Python's defaults give TLS 1.2 or later with forward secrecy."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from plugin.config import ClientTls, ConfigError, ListenTls, ServerTls


@contextmanager
def _loading(key: str, expected: str) -> Iterator[None]:
    try:
        yield
    except ssl.SSLError as error:
        raise ConfigError(f"{key}: expected {expected} ({error.reason or 'unreadable'})") from None
    except OSError as error:
        raise ConfigError(f"{key}: {error.strerror}") from None


def _load_identity(context: ssl.SSLContext, tls: ClientTls | ServerTls, key: str) -> None:
    if tls.certificate:
        with _loading(f"{key}.certificate and .key", "a PEM certificate and its unencrypted key"):
            context.load_cert_chain(tls.certificate, tls.key, password="")  # else OpenSSL prompts for one


def describe_failure(error: BaseException) -> str:
    """Say why a connection failed, in OpenSSL's or the system's words."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"TLS: the peer's certificate is not trusted: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return f"TLS: {(error.reason or 'failed').lower().replace('_', ' ')}"
    if isinstance(error, TimeoutError):
        return "no connection: timed out"
    return (
        f"no connection: {error.strerror}"
        if isinstance(error, OSError) and error.strerror
        else "no connection"
    )


def server_context(tls: ServerTls, key: str) -> ssl.SSLContext:
    """`key` names the table in messages."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    _load_identity(context, tls, key)
    if isinstance(tls, ListenTls):
        context.verify_mode = ssl.CERT_REQUIRED
        with _loading(f"{key}.ca", "PEM certificates"):
            context.load_verify_locations(tls.ca)
    return context


def client_context(tls: ClientTls, key: str) -> ssl.SSLContext:
    """Checks the peer's certificate and host name."""
    with _loading(f"{key}.ca", "PEM certificates"):
        context = ssl.create_default_context(cafile=tls.ca)
    _load_identity(context, tls, key)
    return context
