"""Sending pictures losslessly compressed to a peer that takes them so, and plain to any other."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from io import BytesIO

import pydicom
from pydicom import Dataset, uid

from plugin.node.deliver.replies import Disposition, Reply

#: The best first. JPEG-LS shrinks a summary to an eighth, and RLE, which older peers know, to a quarter.
PICTURE_SYNTAXES = (uid.JPEGLSLossless, uid.RLELossless)
_MAY_BE_THE_SYNTAX = (Disposition.REFUSED, Disposition.CLASS_REFUSED, Disposition.UNEXPLAINED)


@dataclass
class Compression:
    """One peer's compression. It learns which syntaxes the peer refuses although it seemed to take them."""

    refused: set[str] = field(default_factory=set)

    def send(self, file: bytes, taken: Container[str], attempt: Callable[[Dataset], Reply]) -> Reply:
        """Call `attempt` with a file's data set: compressed if it is a picture, and plain if that fails."""
        dataset = pydicom.dcmread(BytesIO(file))
        usable = [syntax for syntax in PICTURE_SYNTAXES if syntax in taken and syntax not in self.refused]
        if dataset.SOPClassUID != uid.SecondaryCaptureImageStorage or not usable or "Rows" not in dataset:
            return attempt(dataset)
        dataset.compress(usable[0], generate_instance_uid=False)
        reply = attempt(dataset)
        if reply.disposition in _MAY_BE_THE_SYNTAX:
            reply = attempt(pydicom.dcmread(BytesIO(file)))
            if reply.disposition is Disposition.DELIVERED:
                self.refused.add(usable[0])
        return reply
