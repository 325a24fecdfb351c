"""The coded concepts of the reports. Those with no standard code are in a private scheme."""

from typing import NamedTuple

from algorithms.positions import Entry, Posture
from algorithms.result import LandmarkName, RegionName

PRIVATE_SCHEME = "99SCOUTMARK"


class Code(NamedTuple):
    value: str
    scheme: str
    meaning: str

    @property
    def sequence(self) -> list[dict[str, str]]:
        return [{"CodeValue": self.value, "CodingSchemeDesignator": self.scheme, "CodeMeaning": self.meaning}]


# The frame of TID 1500
REPORT = Code("126000", "DCM", "Imaging Measurement Report")
LANGUAGE = Code("121049", "DCM", "Language of Content Item and Descendants")
ENGLISH = Code("en", "RFC5646", "English")
OBSERVER_TYPE = Code("121005", "DCM", "Observer Type")
DEVICE = Code("121007", "DCM", "Device")
DEVICE_UID = Code("121012", "DCM", "Device Observer UID")
DEVICE_NAME = Code("121013", "DCM", "Device Observer Name")
PROCEDURE = Code("121058", "DCM", "Procedure reported")
MRI = Code("25056-3", "LN", "MRI unspecified body region")
MEASUREMENTS = Code("126010", "DCM", "Imaging Measurements")
EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
ALGORITHM_NAME = Code("111001", "DCM", "Algorithm Name")
ALGORITHM_VERSION = Code("111003", "DCM", "Algorithm Version")
ALGORITHM_PARAMETERS = Code("111002", "DCM", "Algorithm Parameters")
GROUP = Code("125007", "DCM", "Measurement Group")
TRACKING_NAME = Code("112039", "DCM", "Tracking Identifier")
TRACKING_UID = Code("112040", "DCM", "Tracking Unique Identifier")
FINDING = Code("121071", "DCM", "Finding")
FINDING_SITE = Code("363698007", "SCT", "Finding Site")
IMAGE_REGION = Code("111030", "DCM", "Image Region")
SOURCE = Code("121112", "DCM", "Source of Measurement")
CONCLUSION = Code("121077", "DCM", "Conclusion")
RECOMMENDATION = Code("121075", "DCM", "Recommendation")
SUMMARY = Code("55112-7", "LN", "Summary")
COMMENT = Code("121106", "DCM", "Comment")
PROCESSING_EQUIPMENT = Code("109102", "DCM", "Processing Equipment")
SOURCE_IMAGE = Code("121322", "DCM", "Source image for image processing operation")

# Position
ENTRY = Code("113745", "DCM", "Patient Table Relationship")
POSTURE = Code("113744", "DCM", "Patient Orientation Modifier")
TYPED_POSITION = Code("TYPED_POSITION", PRIVATE_SCHEME, "Position typed at the console")
MISMATCH = Code("MISMATCH", PRIVATE_SCHEME, "Images contradict the typed position")
REASON = Code("REASON", PRIVATE_SCHEME, "Reason for what is undetermined")
UNDETERMINED = Code("373068000", "SCT", "Undetermined")
ANSWERS = {True: Code("373066001", "SCT", "Yes"), False: Code("373067005", "SCT", "No"), None: UNDETERMINED}
POSITIONS: dict[Entry | Posture | None, Code] = {
    "head_first": Code("102540008", "SCT", "headfirst"),
    "feet_first": Code("102541007", "SCT", "feet-first"),
    "supine": Code("40199007", "SCT", "supine"),
    "prone": Code("1240000", "SCT", "prone"),
    "left_decubitus": Code("102536004", "SCT", "left lateral decubitus"),
    "right_decubitus": Code("102535000", "SCT", "right lateral decubitus"),
    None: UNDETERMINED,
}

# Anatomy
REGIONS: dict[RegionName, Code] = {
    "head": Code("69536005", "SCT", "Head"),
    "neck": Code("45048000", "SCT", "Neck"),
    "chest": Code("816094009", "SCT", "Chest"),
    "abdomen": Code("818981001", "SCT", "Abdomen"),
    "pelvis": Code("816092008", "SCT", "Pelvis"),
    "thigh": Code("68367000", "SCT", "Thigh"),
    "lower_leg": Code("30021000", "SCT", "Lower leg"),
    "foot": Code("56459004", "SCT", "Foot"),
    "arm": Code("53120007", "SCT", "Upper limb"),
}
LANDMARKS: dict[LandmarkName, Code] = {
    "head_top": Code("88986008", "SCT", "Vertex of Head"),
    "neck": REGIONS["neck"],
    "lung_apex": Code("86598002", "SCT", "Apex of Lung"),
    "lung_base": Code("10024003", "SCT", "Base of lung"),
    "hip": Code("24136001", "SCT", "Hip joint"),
    "knee": Code("72696002", "SCT", "Knee"),
    "ankle": Code("70258002", "SCT", "Ankle joint"),
    "foot_end": Code("FOOT_END", PRIVATE_SCHEME, "Lowest point of the feet"),
}
COORDINATES = tuple(
    Code(axis.upper(), PRIVATE_SCHEME, f"Patient coordinate {axis}") for axis in ("x", "y", "z")
)
UNCERTAINTY = Code("UNCERTAINTY", PRIVATE_SCHEME, "Half width of the 95% interval along z")
LOWEST_Z = Code("LOWEST_Z", PRIVATE_SCHEME, "Lowest z in view")
HIGHEST_Z = Code("HIGHEST_Z", PRIVATE_SCHEME, "Highest z in view")

# Body model
VOLUME = Code("118565006", "SCT", "Volume")
MASS = Code("118538004", "SCT", "Mass")
HEIGHT = Code("8302-2", "LN", "Body height")
WEIGHT = Code("29463-7", "LN", "Body weight")
IMAGED_VOLUME = Code("IMAGED_VOLUME", PRIVATE_SCHEME, "Imaged volume, lungs included")
IMAGED_MASS = Code("IMAGED_MASS", PRIVATE_SCHEME, "Imaged mass")
LUNG_VOLUME = Code("LUNG_VOLUME", PRIVATE_SCHEME, "Imaged lung volume")
NECK_CIRCUMFERENCE = Code("NECK_GIRTH", PRIVATE_SCHEME, "Neck circumference")
LARGEST_SECTION = Code("LARGEST_SECTION", PRIVATE_SCHEME, "Largest imaged cross-section")
HEIGHT_INTERVAL = (
    Code("HEIGHT_LOW", PRIVATE_SCHEME, "Body height, lower end of the interval"),
    Code("HEIGHT_HIGH", PRIVATE_SCHEME, "Body height, upper end of the interval"),
)
WEIGHT_INTERVAL = (
    Code("WEIGHT_LOW", PRIVATE_SCHEME, "Body weight, lower end of the interval"),
    Code("WEIGHT_HIGH", PRIVATE_SCHEME, "Body weight, upper end of the interval"),
)
WEIGHT_CONTRADICTED = Code("WEIGHT_MISMATCH", PRIVATE_SCHEME, "Images contradict the typed weight")
SIZE_CONTRADICTED = Code("SIZE_MISMATCH", PRIVATE_SCHEME, "Images contradict the typed size")
CUT = Code("CUT", PRIVATE_SCHEME, "Field of view cuts the body")

# Units
MILLIMETRE = Code("mm", "UCUM", "mm")
METRE = Code("m", "UCUM", "m")
SQUARE_CENTIMETRE = Code("cm2", "UCUM", "cm2")
LITRE = Code("l", "UCUM", "l")
KILOGRAM = Code("kg", "UCUM", "kg")
