"""gpuj2k as pydicom's first decoder and encoder of the JPEG 2000 transfer syntaxes."""

import functools
from typing import Any

import numpy as np
import pydicom.dataset
import pydicom.pixels
import pydicom.pixels.utils
from pydicom import Dataset
from pydicom.pixels.decoders.base import DecodeRunner, get_decoder
from pydicom.pixels.encoders import base as encoders
from pydicom.pixels.encoders.base import Encoder, EncodeRunner, get_encoder
from pydicom.uid import HTJ2K, JPEG2000, UID, JPEG2000Lossless

import gpuj2k
from gpuj2k.dicom import native, streams
from gpuj2k.dicom.layout import Layout
from gpuj2k.dicom.targets import (
    HT_SYNTAXES,
    JPEG_2000_SYNTAXES,
    SYNTAXES_THAT_ALLOW_LOSS,
    encoding_options,
)
from gpuj2k.errors import ArgumentError

LABEL = "gpuj2k"

DECODER_DEPENDENCIES = ENCODER_DEPENDENCIES = dict.fromkeys(JPEG_2000_SYNTAXES, (LABEL,))


def is_available(uid: str) -> bool:
    return uid in JPEG_2000_SYNTAXES


def register() -> None:
    """Makes pydicom try gpuj2k first. Calling it again changes nothing."""
    for syntax in JPEG_2000_SYNTAXES:
        _add_encoder_if_missing(syntax)
        for coder, function in (
            (get_decoder(syntax), decode_frame),
            (get_encoder(syntax), encode_frame),
        ):
            if LABEL not in coder.available_plugins:
                coder.add_plugin(LABEL, (__name__, function.__name__))
            # pydicom tries plugins in the order of their adding, and has no call to change that.
            coder._available = {LABEL: function} | coder._available
    for module in (pydicom.dataset, pydicom.pixels):
        vars(module)["compress"] = _compress


def _add_encoder_if_missing(syntax: UID) -> None:
    """pydicom 3.0 has none for HTJ2K, whose table 8.2.14-1 allows what Part 1's does."""
    twin = JPEG2000 if syntax == HTJ2K else JPEG2000Lossless
    encoders._PIXEL_DATA_ENCODERS.setdefault(syntax, (Encoder(syntax), "3.0"))
    encoders.ENCODING_PROFILES.setdefault(syntax, encoders.ENCODING_PROFILES[twin])


@functools.wraps(pydicom.pixels.utils.compress)
def _compress(ds: Dataset, transfer_syntax_uid: str, *arguments: Any, **options: Any) -> Dataset:
    is_ours = is_available(transfer_syntax_uid) and options.get("encoding_plugin", "") in (
        "",
        LABEL,
    )
    if is_ours:
        # pydicom hands these on for one syntax only, and drops them for the others.
        options = {"ratio": options.get("j2k_cr"), "psnr": options.get("j2k_psnr")} | options
    pydicom.pixels.utils.compress(ds, transfer_syntax_uid, *arguments, **options)
    if is_ours and ds.get("PlanarConfiguration"):
        ds.PlanarConfiguration = 0  # as PS3.5 section 8.2.4 requires, and other decoders rely on
    return ds


def _layout_of(runner: DecodeRunner | EncodeRunner, bits_allocated: int) -> Layout:
    return Layout(
        runner.rows,
        runner.columns,
        runner.samples_per_pixel,
        str(runner.photometric_interpretation),
        bits_allocated,
        runner.bits_stored,
        runner.pixel_representation,
    )


def decode_frame(src: bytes, runner: DecodeRunner) -> bytearray:
    layout = _layout_of(runner, runner.bits_allocated)
    with gpuj2k.open(src) as image:
        traits = streams.read_traits(image, layout)
        if not runner.get_option("apply_j2k_sign_correction", True):
            layout = layout._replace(pixel_representation=int(traits.is_signed))
        frame = bytearray(layout.samples * layout.dtype.itemsize)
        samples = np.frombuffer(frame, layout.dtype).reshape(layout.shape)
        image.decode(out=samples, **streams.view_of(layout))
    if layout.samples_per_pixel > 1:
        colour = "YBR_FULL" if traits.is_luma_and_chroma else "RGB"
        _tell(runner, "photometric_interpretation", colour)
        _tell(runner, "planar_configuration", 0)
    _tell(runner, "bits_allocated", layout.dtype.itemsize * 8)
    return frame


def _tell(runner: Any, option: str, value: object) -> None:
    """Says what the decoded frame is. From 3.1 on, pydicom keeps that for each frame."""
    if hasattr(runner, "set_frame_option"):
        runner.set_frame_option(runner.index, option, value)
    else:
        runner.set_option(option, value)


def encode_frame(src: bytes, runner: EncodeRunner) -> bytes:
    syntax = runner.transfer_syntax
    pixels = runner.rows * runner.columns * runner.samples_per_pixel
    layout = _layout_of(runner, len(src) // pixels * 8)
    cells = np.frombuffer(src, layout.dtype.newbyteorder(runner.get_option("byteorder", "<")))
    if layout.samples_per_pixel > 1 and not runner.is_array and runner.planar_configuration == 1:
        cells = cells.reshape(layout.samples_per_pixel, -1).T
    frame: bytes = gpuj2k.encode(
        native.values_to_keep(cells.astype(layout.dtype).reshape(layout.shape), layout),
        bits=layout.bits_stored,
        layout="HWC",
        mct=layout.photometric_interpretation in ("YBR_ICT", "YBR_RCT"),
        effort=runner.get_option("effort"),
        tune=runner.get_option("tune"),
        **encoding_options(syntax),
        **_loss_options(runner),
    )
    return frame


def _loss_options(runner: EncodeRunner) -> dict[str, Any]:
    syntax = runner.transfer_syntax
    asked = {
        keyword: np.atleast_1d(value).tolist()
        for keyword, option in (
            ("ratio", "j2k_cr"),
            ("psnr", "j2k_psnr"),
            ("max_error", "max_error"),
        )
        if (value := runner.get_option(option) or runner.get_option(keyword))
    }
    if syntax not in SYNTAXES_THAT_ALLOW_LOSS:
        if asked:
            raise ArgumentError(
                f"{syntax.name} allows no loss, so no j2k_cr, j2k_psnr or max_error"
            )
        return {}
    if len(asked) != 1:
        raise ArgumentError(
            f"{syntax.name} needs either j2k_cr or j2k_psnr (or ratio, psnr or max_error)"
        )
    [(keyword, layers)] = asked.items()
    if keyword == "max_error":
        wavelets = {"YBR_RCT": "5/3", "YBR_ICT": "9/7"}
        return {"wavelet": wavelets.get(runner.photometric_interpretation), keyword: layers[-1]}
    # YBR_ICT means the 9/7, and OpenJPH reads HTJ2K with only one layer.
    return {"wavelet": "9/7", keyword: layers[-1] if syntax in HT_SYNTAXES else layers}
