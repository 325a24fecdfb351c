"""Sending by C-STORE."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO

import pydicom
from pydicom import uid
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.sop_class import Verification

from plugin.config import Destination
from plugin.node.deliver.replies import Disposition, NoAnswer, Reply, Unavailable, reply_to_status
from plugin.node.identity import IMPLEMENTATION_CLASS_UID, IMPLEMENTATION_VERSION_NAME
from plugin.node.tls import client_context

PROPOSED_CLASSES = (
    uid.Comprehensive3DSRStorage,
    uid.ComprehensiveSRStorage,
    uid.SecondaryCaptureImageStorage,
)
PROPOSED_SYNTAXES = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
CONNECT_S = 10.0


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
        for sop_class in (*classes, Verification):
            entity.add_requested_context(sop_class, list(PROPOSED_SYNTAXES))

    @contextmanager
    def connect(self) -> Iterator["StoreConnection"]:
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
            raise Unavailable(f"cannot find {peer.host}: {error.strerror}") from None
        try:
            if rejections:
                raise Unavailable(f"association rejected: {rejections[0]}", reached=True)
            if not opened:
                raise Unavailable(
                    "no connection" + (", or its certificate is not trusted" if self._tls else "")
                )
            if not association.is_established and not association.rejected_contexts:
                raise Unavailable("connected, but the association request got no answer")
            yield StoreConnection(association)
        finally:
            association.release()
            for link in opened:
                link.close()


def _acknowledge_at_once(event: evt.Event) -> None:
    """Else each response from a peer that uses Nagle's algorithm comes 40 ms late."""
    link = event.assoc.dul.socket and event.assoc.dul.socket.socket
    if link and hasattr(socket, "TCP_QUICKACK"):
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


class StoreConnection:
    def __init__(self, association: Association) -> None:
        self._association = association
        # pynetdicom's own thread polls for requests, and on a busy machine now and then takes a response
        # instead, after which the sender waits in vain. We serve no requests, so only our wait gets messages.
        receive = association.dimse.get_msg
        association.dimse.get_msg = lambda block=False: receive(True) if block else (None, None)  # type: ignore[method-assign]
        self._accepted = {context.abstract_syntax for context in association.accepted_contexts}

    def store(self, file: bytes) -> Reply:
        dataset = pydicom.dcmread(BytesIO(file))
        if dataset.SOPClassUID not in self._accepted:
            return Reply(Disposition.CLASS_REFUSED, f"does not accept {dataset.SOPClassUID.name}")
        try:
            answer = self._association.send_c_store(dataset)
        except RuntimeError:
            raise Unavailable("it ended the association") from None
        if "Status" not in answer:
            raise NoAnswer("no answer to C-STORE")
        return reply_to_status(answer.Status, answer.get("ErrorComment"))

    def echo(self) -> str:
        if Verification in self._accepted and (
            not self._association.is_established or self._association.send_c_echo().get("Status") != 0
        ):
            raise Unavailable("no success for C-ECHO")
        rich, simple, pictures = (sop_class in self._accepted for sop_class in PROPOSED_CLASSES)
        if not (rich or simple or pictures):
            raise Unavailable("it accepts neither reports nor pictures")
        notes = [] if pictures else ["accepts no pictures"]
        if not rich:
            notes.append("gets the simpler report" if simple else "accepts no reports")
        return "; ".join(notes)
