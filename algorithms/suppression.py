"""What an image's header says that its sequence leaves dark."""

from enum import Flag, auto


class Suppression(Flag):
    """A silent header gives NONE, which proves nothing: the pixels are asked as well."""

    NONE = 0
    FAT = auto()  #: fat saturation, water excitation, STIR or a Dixon water image
    WATER = auto()  #: a Dixon fat image, or water saturation
    BAND = auto()  #: a spatial saturation band
