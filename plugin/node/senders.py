"""Sending files to one destination, by C-STORE or by STOW-RS."""

import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import pydicom
import requests
from pydicom import uid
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS

from plugin.config import Destination
from plugin.node.folder import fresh_name
from plugin.node.negotiation import IMPLEMENTATION_CLASS_UID, IMPLEMENTATION_VERSION_NAME, VERIFICATION
from plugin.node.tls import client_context

PROPOSED_CLASSES = (
    uid.Comprehensive3DSRStorage,
    uid.ComprehensiveSRStorage,
    uid.SecondaryCaptureImageStorage,
)
PROPOSED_SYNTAXES = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
CONNECT_S = 10.0
_DUPLICATE = 0x0111  # the peer has the object already


class Unreachable(Exception):
    """The destination as a whole takes nothing at present. No object is to blame."""


class NoAnswer(Unreachable):
    """It broke off or fell silent over an object, which may or may not be the cause."""


@dataclass(frozen=True)
class Outcome:
    state: Literal["delivered", "pending", "parked"]
    error: str | None = None


class Connection(Protocol):
    def store(self, path: Path) -> Outcome: ...

    def echo(self) -> str:
        """What an administrator should know besides that it answers."""


class Sender(Protocol):
    def connect(self) -> AbstractContextManager[Connection]: ...


def sender_for(destination: Destination, ae_title: str, key: str) -> Sender:
    """`key` names the destination's table, should its certificates be unusable."""
    if destination.url:
        return StowSender(destination, key)
    return StoreSender(destination, ae_title, key)


def outcome_of(status: int) -> Outcome:
    """PS3.4 table B.2-1 and PS3.7 annex C. STOW-RS gives the same codes as failure reasons."""
    category, meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", ""))
    if category in ("Success", "Warning") or status >> 12 == 0xB or status == _DUPLICATE:
        return Outcome("delivered")
    passing = status >> 8 == 0xA7 or status in (0x0110, 0x0210, 0x0213)  # resources, or a fault of its own
    return Outcome("pending" if passing else "parked", f"status {status:04X} {meaning}".strip())


class StoreSender:
    def __init__(
        self, destination: Destination, ae_title: str, key: str, classes: Sequence[str] = PROPOSED_CLASSES
    ) -> None:
        self._destination = destination
        self._tls = destination.tls and client_context(destination.tls, f"{key}.tls")
        self._entity = entity = AE(ae_title)
        entity.implementation_class_uid = IMPLEMENTATION_CLASS_UID
        entity.implementation_version_name = IMPLEMENTATION_VERSION_NAME
        entity.connection_timeout = min(CONNECT_S, destination.timeout_s)
        entity.acse_timeout = entity.dimse_timeout = entity.network_timeout = destination.timeout_s
        for sop_class in (*classes, VERIFICATION):
            entity.add_requested_context(sop_class, list(PROPOSED_SYNTAXES))

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        peer, opened, rejections = self._destination, [], []

        def on_open(event: evt.Event) -> None:
            link = event.assoc.dul.socket.socket  # type: ignore[union-attr]
            assert link
            link.settimeout(peer.timeout_s)  # pynetdicom would wait for ever inside a PDU
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            opened.append(link)

        def on_pdu(event: evt.Event) -> None:
            if isinstance(event.pdu, A_ASSOCIATE_RJ):  # pynetdicom misses one if the peer closes at once
                rejections.append(event.pdu.reason_str)

        assert peer.host and peer.port and peer.ae_title
        try:
            association = self._entity.associate(
                peer.host,
                peer.port,
                ae_title=peer.ae_title,
                tls_args=(self._tls, peer.host) if self._tls else None,
                evt_handlers=[
                    (evt.EVT_CONN_OPEN, on_open),
                    (evt.EVT_PDU_RECV, on_pdu),
                    (evt.EVT_DATA_SENT, _acknowledge_at_once),
                ],
            )
        except OSError as error:
            raise Unreachable(f"cannot find {peer.host}: {error.strerror}") from None
        try:
            if rejections:
                raise Unreachable(f"association rejected: {rejections[0]}")
            if not opened:
                raise Unreachable(
                    "no connection" + (", or its certificate is not trusted" if self._tls else "")
                )
            if not association.is_established and not association.rejected_contexts:
                raise Unreachable("connected, but the association request got no answer")
            yield _StoreConnection(association)
        finally:
            association.release()
            for link in opened:
                link.close()


def _acknowledge_at_once(event: evt.Event) -> None:
    """Else each response from a peer that uses Nagle's algorithm comes 40 ms late."""
    link = event.assoc.dul.socket and event.assoc.dul.socket.socket
    if link and hasattr(socket, "TCP_QUICKACK"):
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


class _StoreConnection:
    def __init__(self, association: Association) -> None:
        self._association = association
        # pynetdicom's own thread polls for requests, and on a busy machine now and then takes a response
        # instead, after which the sender waits in vain. We serve no requests, so only our wait gets messages.
        receive = association.dimse.get_msg
        association.dimse.get_msg = lambda block=False: receive(True) if block else (None, None)  # type: ignore[method-assign]
        self._accepted = {context.abstract_syntax for context in association.accepted_contexts}

    def store(self, path: Path) -> Outcome:
        dataset = pydicom.dcmread(path)
        if dataset.SOPClassUID not in self._accepted:
            return Outcome("parked", f"does not accept {dataset.SOPClassUID.name}")
        try:
            answer = self._association.send_c_store(dataset)
        except RuntimeError:
            raise Unreachable("it ended the association") from None
        if "Status" not in answer:
            raise NoAnswer("no answer to C-STORE")
        return outcome_of(answer.Status)

    def echo(self) -> str:
        if VERIFICATION in self._accepted and (
            not self._association.is_established or self._association.send_c_echo().get("Status") != 0
        ):
            raise Unreachable("no success for C-ECHO")
        rich, simple, pictures = (sop_class in self._accepted for sop_class in PROPOSED_CLASSES)
        if not (rich or simple or pictures):
            raise Unreachable("it accepts neither reports nor pictures")
        notes = [] if pictures else ["accepts no pictures"]
        if not rich:
            notes.append("gets the simpler report" if simple else "accepts no reports")
        return "; ".join(notes)


class StowSender:
    """PS3.18 10.5. One object a request, so that the status speaks of that object."""

    def __init__(self, destination: Destination, key: str) -> None:
        self._destination = destination
        if destination.tls:
            client_context(destination.tls, f"{key}.tls")  # to find unusable files now

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        peer = self._destination
        with requests.Session() as session:
            session.trust_env = False  # no proxy or .netrc that the configuration does not show
            session.headers["Accept"] = "application/dicom+json"
            if peer.token:
                session.headers["Authorization"] = f"Bearer {peer.token.get_secret_value()}"
            if peer.username and peer.password:
                session.auth = (peer.username.encode(), peer.password.get_secret_value().encode())  # type: ignore[assignment]
            system = ssl.get_default_verify_paths()  # where a hospital installs its own authority
            session.verify = str((peer.tls and peer.tls.ca) or system.cafile or system.capath or "") or True
            if peer.tls and peer.tls.certificate:
                session.cert = (str(peer.tls.certificate), str(peer.tls.key))
            yield _StowConnection(session, peer)


class _StowConnection:
    def __init__(self, session: requests.Session, destination: Destination) -> None:
        self._session, self._destination = session, destination

    def store(self, path: Path) -> Outcome:
        boundary = fresh_name()
        head, tail = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n", f"\r\n--{boundary}--\r\n"
        content_type = f'multipart/related; type="application/dicom"; boundary={boundary}'
        answer = self._request(
            "POST", "studies", head.encode() + path.read_bytes() + tail.encode(), content_type
        )
        code = answer.status_code
        if reasons := _failure_reasons(answer):
            return outcome_of(reasons[0])
        if code == 202 and "00081198" in answer.text and "xml" in answer.headers.get("Content-Type", ""):
            return Outcome("parked", "HTTP 202 with a Failed SOP Sequence")  # from a peer that ignores Accept
        if code in (200, 202, 204):
            if "html" in answer.headers.get("Content-Type", ""):
                raise Unreachable("it answers with a web page (a login?), not as a DICOMweb service")
            return Outcome("delivered")
        if code in (400, 409, 413, 415, 422):
            return Outcome("parked", f"HTTP {code}")
        if code == 500:
            return Outcome("pending", "HTTP 500")
        raise Unreachable(f"HTTP {code}")

    def echo(self) -> str:
        """A search for a study that does not exist: DICOMweb has no echo."""
        code = self._request(
            "GET", f"studies?limit=1&StudyInstanceUID={IMPLEMENTATION_CLASS_UID}"
        ).status_code
        if code in (405, 501):
            return "offers no search, so only a result will show that it stores"
        if code not in (200, 204):
            raise Unreachable(f"HTTP {code}")
        return ""

    def _request(
        self, method: str, path: str, body: bytes = b"", content_type: str = ""
    ) -> requests.Response:
        peer = self._destination
        try:
            return self._session.request(
                method,
                f"{peer.url}/{path}",
                data=body,
                headers={"Content-Type": content_type} if body else {},
                timeout=(min(CONNECT_S, peer.timeout_s), peer.timeout_s),
                allow_redirects=False,  # patient data goes only where the configuration says
            )
        except requests.exceptions.SSLError:
            raise Unreachable("TLS failed: one side does not trust the other's certificate") from None
        except requests.ReadTimeout:
            raise NoAnswer("no answer to the request") from None
        except requests.RequestException:
            raise Unreachable("no connection") from None


def _failure_reasons(answer: requests.Response) -> Sequence[int]:
    """From the Failed SOP Sequence. One that gives no reason counts as a processing failure."""
    try:
        failed = pydicom.Dataset.from_json(answer.json()).get("FailedSOPSequence") or ()
    except (ValueError, TypeError, KeyError, AttributeError):
        return ()
    return [item.get("FailureReason") or 0x0110 for item in failed]
