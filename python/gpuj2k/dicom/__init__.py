"""DICOM files: a pydicom plugin, volumes, and conversion between transfer syntaxes."""

from gpuj2k.errors import missing_extra

try:
    import pydicom.pixels  # noqa: F401
except ImportError as error:
    raise missing_extra("dicom", error) from error

from gpuj2k.dicom.datasets import transcode
from gpuj2k.dicom.plugin import register
from gpuj2k.dicom.study import Outcome, convert
from gpuj2k.dicom.volume import Volume, read_volume

__all__ = ["Outcome", "Volume", "convert", "read_volume", "register", "transcode"]
