"""Sending by STOW-RS (PS3.18 10.5). One object a request, so that the answer speaks of that object."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BytesIO
from xml.etree import ElementTree

import pydicom
import requests

from plugin.config import ClientTls, Destination
from plugin.node.deliver.replies import (
    DELIVERED,
    PROCESSING_FAILURE,
    Disposition,
    Reply,
    Unavailable,
    reply_to_failure,
)
from plugin.node.http import dicomweb_session, reaching, retry_after_s, status_line, turned_away
from plugin.node.identity import IMPLEMENTATION_CLASS_UID
from plugin.node.tls import client_context

_STORED, _FAILED, _OTHER_FAILURES = "00081199", "00081198", "0008119A"
_INSTANCE_UID, _FAILURE_REASON = "00081155", "00081197"
_ABOUT_THE_OBJECT = (400, 409, 413, 415, 422)


class StowSender:
    def __init__(self, destination: Destination, key: str) -> None:
        self._destination = destination
        self._tls = client_context(destination.tls or ClientTls(), f"{key}.tls")

    @contextmanager
    def connect(self) -> Iterator["StowConnection"]:
        with dicomweb_session(self._destination, self._tls) as session:
            session.headers["Accept"] = "application/dicom+json"
            yield StowConnection(session, f"{self._destination.url}/studies")


@dataclass(frozen=True)
class StowConnection:
    session: requests.Session
    studies_url: str

    def store(self, file: bytes) -> Reply:
        instance_uid = pydicom.dcmread(BytesIO(file), stop_before_pixels=True).SOPInstanceUID
        boundary = secrets.token_hex(16)
        head, tail = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n", f"\r\n--{boundary}--\r\n"
        headers = {"Content-Type": f'multipart/related; type="application/dicom"; boundary={boundary}'}
        with reaching():
            answer = self.session.post(
                self.studies_url, head.encode() + file + tail.encode(), headers=headers
            )
        return replace(_reply(answer, instance_uid), retry_after_s=retry_after_s(answer))

    def echo(self) -> str:
        """Search for a study that does not exist, since DICOMweb has no echo."""
        with reaching():
            query = {"limit": "1", "StudyInstanceUID": IMPLEMENTATION_CLASS_UID}
            answer = self.session.get(self.studies_url, params=query)
        if answer.status_code in (405, 501):
            return "offers no search, so only a result will show that it stores"
        if answer.status_code not in (200, 204):
            raise turned_away(answer)
        _refuse_web_page(answer)
        return ""


def _reply(answer: requests.Response, instance_uid: str) -> Reply:
    """Count an object as delivered only if the answer names it: a full Orthanc says 200 and names nothing."""
    code, status = answer.status_code, status_line(answer)
    succeeded = 200 <= code < 300
    if not succeeded and code not in (*_ABOUT_THE_OBJECT, 500):
        raise turned_away(answer)
    if failed := _values(answer, _FAILED, _FAILURE_REASON):
        return reply_to_failure(_reason(failed[0]))
    if instance_uid in _values(answer, _STORED, _INSTANCE_UID):
        return DELIVERED
    if failed := _values(answer, _OTHER_FAILURES, _FAILURE_REASON):
        return reply_to_failure(_reason(failed[0]))
    if code == 201:  # "Created" is not in PS3.18 and names nothing, so it is for a person to judge
        return Reply(Disposition.REFUSED, f"{status}, but the answer does not name the object")
    if succeeded:
        _refuse_web_page(answer)
        return Reply(Disposition.RETRY, f"{status}, but the answer does not name the object (is it full?)")
    return Reply(Disposition.UNEXPLAINED if code == 500 else Disposition.REFUSED, status)


def _refuse_web_page(answer: requests.Response) -> None:
    if "html" in answer.headers.get("Content-Type", ""):
        raise Unavailable("it answers with a web page (a login?), not as a DICOMweb service", reached=True)


def _reason(value: str) -> int:
    return int(value) if value.isdecimal() and len(value) < 6 else PROCESSING_FAILURE


def _values(answer: requests.Response, sequence: str, tag: str) -> list[str]:
    """List one attribute of each item in a sequence of the answer; "" where an item lacks it."""
    try:
        if "xml" in answer.headers.get("Content-Type", ""):  # some peers ignore Accept
            items = ElementTree.fromstring(answer.content).findall(f"*[@tag='{sequence}']/*")
            return [item.findtext(f"*[@tag='{tag}']/*", "").strip() for item in items]
        body = answer.json()
        [dataset] = body if isinstance(body, list) else [body]
        values = (item.get(tag, {}).get("Value") or [""] for item in dataset[sequence]["Value"])
        return [str(value[0]).strip("\0 ") for value in values]
    except (ElementTree.ParseError, ValueError, TypeError, LookupError, AttributeError):
        return []
