"""Collections that outgrow one machine, on a Ray cluster whose nodes all have gpuj2k."""

from gpuj2k.errors import missing_extra

try:
    from gpuj2k.ray._convert import Summary, convert
    from gpuj2k.ray._read import read_images
except ModuleNotFoundError as error:
    raise missing_extra("ray", error) from error

__all__ = ["Summary", "convert", "read_images"]
