"""The transfer syntaxes that files are converted to, and the names that stand for them."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

from pydicom.uid import (
    HTJ2K,
    JPEG2000,
    UID,
    ExplicitVRLittleEndian,
    HTJ2KLossless,
    HTJ2KLosslessRPCL,
    JPEG2000Lossless,
)

from gpuj2k import _arguments
from gpuj2k._coding import Coding
from gpuj2k.errors import ArgumentError

HT_SYNTAXES = frozenset({HTJ2KLossless, HTJ2KLosslessRPCL, HTJ2K})
JPEG_2000_SYNTAXES = HT_SYNTAXES | {JPEG2000Lossless, JPEG2000}
SYNTAXES_THAT_ALLOW_LOSS = frozenset({JPEG2000, HTJ2K})

# For each name, the syntax of frames that are lossless, and of those that are not.
NAMED_SYNTAXES: dict[str, tuple[UID, UID]] = {
    "htj2k": (HTJ2KLosslessRPCL, HTJ2K),
    "j2k": (JPEG2000Lossless, JPEG2000),
    "htj2k-rpcl": (HTJ2KLosslessRPCL, HTJ2KLosslessRPCL),
    "htj2k-lossless": (HTJ2KLossless, HTJ2KLossless),
    "j2k-lossless": (JPEG2000Lossless, JPEG2000Lossless),
    "uncompressed": (ExplicitVRLittleEndian, ExplicitVRLittleEndian),
}


class TargetOptions(TypedDict, total=False):
    """As for `gpuj2k.encode`. Only the first three add loss."""

    ratio: float | None
    psnr: float | None
    max_error: int | None
    effort: Literal[1, 2, 3] | None
    tune: Literal["psnr", "visual"] | None


@dataclass(frozen=True)
class Target:
    lossless_syntax: UID
    lossy_syntax: UID
    ratio: float | None = None
    psnr: float | None = None
    max_error: int | None = None
    effort: Literal[1, 2, 3] | None = None
    tune: Literal["psnr", "visual"] | None = None

    @property
    def adds_loss(self) -> bool:
        return self.ratio is not None or self.psnr is not None or bool(self.max_error)

    @property
    def syntaxes(self) -> tuple[UID, UID]:
        return self.lossless_syntax, self.lossy_syntax

    @property
    def description_of_loss(self) -> str:
        if self.max_error:
            goal = f"an error of at most {self.max_error}"
        else:
            goal = f"{self.ratio:g}:1" if self.ratio else f"{self.psnr:g} dB"
        return f"Lossy compression with {lossy_method(self.lossy_syntax)} to {goal}"


def choose_target(syntax: str, **options: Unpack[TargetOptions]) -> Target:
    _arguments.check_keywords("a conversion", options, frozenset(TargetOptions.__annotations__))
    if syntax in JPEG_2000_SYNTAXES or syntax == ExplicitVRLittleEndian:
        target = Target(UID(syntax), UID(syntax), **options)
    elif syntax.lower() in NAMED_SYNTAXES:
        target = Target(*NAMED_SYNTAXES[syntax.lower()], **options)
    else:
        raise ArgumentError(
            f"{syntax} is not one of {', '.join(NAMED_SYNTAXES)}, nor the UID of a JPEG 2000"
            " transfer syntax or of Explicit VR Little Endian"
        )
    ratio, psnr = target.ratio, target.psnr
    if ratio is not None and psnr is not None:
        raise ArgumentError("give a ratio or a PSNR, not both")
    if ratio is not None and not 1 < ratio < math.inf:
        raise ArgumentError(f"the ratio must be above 1, not {ratio:g}")
    if psnr is not None and not 0 < psnr < math.inf:
        raise ArgumentError(f"the PSNR must be above 0, not {psnr:g}")
    Coding({name: value for name, value in options.items() if value is not None})  # checks them
    if target.adds_loss and target.lossy_syntax not in SYNTAXES_THAT_ALLOW_LOSS:
        raise ArgumentError(
            f"{target.lossy_syntax.name} allows no loss, so no ratio, PSNR or largest error"
        )
    return target


def lossy_method(syntax: UID) -> str:
    """The defined term of PS3.3 section C.7.6.1.1.5.1."""
    return "ISO_15444_15" if syntax in HT_SYNTAXES else "ISO_15444_1"


def encoding_options(syntax: UID) -> dict[str, Any]:
    """The keywords of `encode` that the syntax requires."""
    if syntax == HTJ2KLosslessRPCL:
        return {"boxed": False, "preset": "dicom-ht"}
    return {"boxed": False, "ht": syntax in HT_SYNTAXES}
