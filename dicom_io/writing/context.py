"""What all the DICOM objects of one revision of a result have in common."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from algorithms.result import Result
from dicom_io.scan import PRODUCT, Scan
from dicom_io.writing import codes
from dicom_io.writing.encoding import Attributes
from dicom_io.writing.filing import filing_attributes
from dicom_io.writing.identity import VERSION, Revision, derived_uid
from dicom_io.writing.sources import source_indices
from dicom_io.writing.wording import Statement, statement_of


@dataclass(frozen=True)
class OutputContext:
    scan: Scan
    result: Result
    model_fingerprint: str
    revision: Revision

    @cached_property
    def statement(self) -> Statement:
        return statement_of(self.result)

    verdict = property(lambda self: self.statement)

    @cached_property
    def landmark_slices(self) -> list[int]:
        """The index of each landmark's source slice."""
        return source_indices(self.scan.slices, self.result.anatomy.landmarks)

    @property
    def device_uid(self) -> str:
        """Changes with the software and with the model, as IHE AI Results asks."""
        return derived_uid("device", VERSION, self.model_fingerprint)

    @property
    def stamp(self) -> str:
        """Tells a reader which of several results for one scan is the latest."""
        count = self.revision.image_count or len(self.scan.slices)
        images = "1 image" if count == 1 else f"{count} images"
        return f"Revision {self.revision.number}, {self._time:%Y-%m-%d %H:%M:%S}, {images}"

    def header(self, series_number: int, kind: str) -> Attributes:
        """The patient, study, series and equipment modules, less the UIDs of series and instance."""
        revision = f" (revision {self.revision.number})" if self.revision.number > 1 else ""
        description = f"{self.statement.headline} - {PRODUCT} {kind}{revision}"
        return {**self._shared, "SeriesNumber": series_number, "SeriesDescription": description}

    @cached_property
    def _filing(self) -> Attributes:
        return filing_attributes(self.scan)

    @cached_property
    def _time(self) -> datetime:
        """One offset holds for every time in an object, so ours follow the study's where it states one."""
        offset = self._filing.get("TimezoneOffsetFromUTC")
        time = self.revision.time
        return time.astimezone(datetime.strptime(offset, "%z").tzinfo) if offset else time

    @cached_property
    def _shared(self) -> Attributes:
        equipment = {
            "Manufacturer": PRODUCT,
            "ManufacturerModelName": PRODUCT,
            "SoftwareVersions": (VERSION, f"model {self.model_fingerprint}"[:64]),
            "DeviceUID": self.device_uid,
        }
        purpose = {"PurposeOfReferenceCodeSequence": codes.PROCESSING_EQUIPMENT.sequence}
        times = {
            f"{event}{part}": f"{self._time:{form}}"
            for event in ("Series", "Content", "InstanceCreation")
            for part, form in (("Date", "%Y%m%d"), ("Time", "%H%M%S"))
        }
        return {**self._filing, **equipment, **times, "ContributingEquipmentSequence": [equipment | purpose]}
