"""The bytes that the node parses itself: right for sound input, and fuzzed."""

import asyncio
import contextlib
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid
from pynetdicom.dsutils import decode, encode

from plugin.config import Limits, Listen
from plugin.node.database import Database
from plugin.node.receive import protocol
from plugin.node.receive.association import Association, Channel
from plugin.node.receive.negotiation import Rejection, read_proposal, rejection_of
from plugin.node.receive.protocol import ProtocolError, Status
from plugin.node.spool import Spool
from tests.integration.harness import images
from tests.integration.peers import RawSender, association_request, fragment, pdu, store_command

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
fuzz = settings(max_examples=400, deadline=None, database=None, derandomize=True)

REQUEST = association_request(RawSender.MR)
IMAGE = encode(images(1, size=4)[0], False, True)
STORE = fragment(store_command(), command=True) + fragment(IMAGE[:300], last=False) + fragment(IMAGE[300:])


@st.composite
def damaged(draw, data):
    data = bytearray(data)
    for _ in range(draw(st.integers(1, 4))):
        start, patch = draw(st.integers(0, len(data))), draw(st.binary(max_size=6))
        data[start : start + draw(st.sampled_from([len(patch), len(patch), 0, 9]))] = patch
    return bytes(data)


@given(damaged(REQUEST))
@fuzz
def test_any_association_request_is_answered_or_called_malformed(data):
    with contextlib.suppress(ProtocolError):
        answer = read_proposal(data).acceptance_pdu
        assert protocol.PDU_HEADER.unpack(answer[:6]) == (2, len(answer) - 6)


@given(damaged(store_command()) | st.binary(max_size=40), st.integers(0, 300), st.text(max_size=80))
@fuzz
def test_any_command_gets_a_response_that_pydicom_reads_or_is_called_malformed(data, pdu_bytes, comment):
    try:
        command = protocol.parse_command(data)
    except ProtocolError:
        return
    stream, joined = BytesIO(protocol.response(command, 1, Status.OVER_LIMIT, comment, pdu_bytes)), b""
    while header := stream.read(6):
        body = stream.read(protocol.PDU_HEADER.unpack(header)[1])
        assert not pdu_bytes or len(body) <= max(8, pdu_bytes)
        joined += b"".join(piece.data for piece in protocol.fragments(body))
    response = decode(BytesIO(joined), True, True)
    assert (response.Status, response.CommandGroupLength) == (0xC001, len(joined) - 12)


class Replay(Channel):
    """Reads given bytes, and keeps what is written."""

    def __init__(self, data):
        self._reader, self.written = asyncio.StreamReader(), []
        self._reader.feed_data(data)
        self._reader.feed_eof()

    async def write(self, pdus, within_s):
        self.written.append(pdus)

    def _acknowledge_at_once(self):
        pass


@pytest.fixture(scope="module")
def spool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spool")
    with contextlib.closing(Database(folder / "db")) as database:
        yield Spool(folder, database, Limits(), lambda: 0.0)


def converse(spool, data):
    async def run():
        channel = Replay(data)
        with contextlib.suppress(ProtocolError, asyncio.IncompleteReadError):
            await Association(channel, read_proposal(REQUEST), spool.receive, 60).run(asyncio.Event())
        return channel.written[1:]

    return asyncio.run(run())


@given(data=damaged(STORE))
@fuzz
def test_any_stream_leaves_exactly_the_files_that_are_on_record(spool, data):
    converse(spool, data + STORE)
    recorded = {row[0] for row in spool.database.rows("SELECT file FROM images")}
    assert {path.name for path in spool.folder.glob("*.*")} == recorded


def test_command_and_data_set_may_share_a_pdu(spool):
    [answer] = converse(spool, pdu(4, fragment(store_command(), command=True)[6:] + fragment(IMAGE)[6:]))
    response = decode(BytesIO(answer[12:]), True, True)
    assert (response.Status, response.MessageIDBeingRespondedTo, response.CommandField) == (0, 7, 0x8001)
    assert (response.AffectedSOPClassUID, response.AffectedSOPInstanceUID) == (uid.MRImageStorage, "2.25.2")


@pytest.mark.parametrize(
    ("request_pdu", "rejection"),
    [
        (REQUEST, None),
        (REQUEST[:7] + b"\2" + REQUEST[8:], Rejection.UNKNOWN_PROTOCOL_VERSION),
        (REQUEST.replace(b"3.1.1.1", b"3.1.1.2"), Rejection.UNKNOWN_APPLICATION_CONTEXT),
    ],
    ids=range(3),
)
def test_a_foreign_protocol_is_rejected(request_pdu, rejection):
    assert rejection_of(read_proposal(request_pdu), "127.0.0.1", Listen()) == rejection
