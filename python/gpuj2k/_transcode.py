"""From one block coder to the other, or to another organisation, with no change to a sample."""

from collections.abc import Iterable
from typing import Any, Literal, Unpack

import numpy as np

from gpuj2k import _native
from gpuj2k._arguments import check_keywords, switch, word
from gpuj2k._coding import (
    BOXED,
    HT,
    HT_SETS,
    KEEP_LAYERS,
    OrganisationOptions,
    either,
    organisation_of,
)
from gpuj2k._decode import decode
from gpuj2k._engines import HOST, EngineSource, engine_of
from gpuj2k._image import Image, open
from gpuj2k._metadata import Xml, xml_documents
from gpuj2k._outcomes import Errors
from gpuj2k._sources import Source, open_handles, outcomes_for
from gpuj2k._view import IGNORES_NODATA
from gpuj2k.errors import ArgumentError, Error, InternalError, UnsupportedError

_VERIFIED_AT_ONCE = 1 << 27  # samples
_BAND_STEP = 1024  # rows; so that few code-blocks are decoded for two bands


class TranscodeOptions(OrganisationOptions, total=False):
    ht: bool | None
    classic: bool
    keep_layers: bool
    ht_sets: bool
    boxed: bool | None
    strip: bool
    samples_only: bool
    nodata: Literal["keep", "none"]
    xml: "Xml | None"
    verify: bool
    errors: Errors


def _verify(copy: Image, original: Image, planned: _native.NativeMetadata | None) -> None:
    """In bands of rows, so that memory does not grow with the image."""
    if not _native.has_metadata(copy._open_handle, original._open_handle, planned):
        raise InternalError("verification failed: the file has other metadata")
    width, height = original.size
    rows = max(_VERIFIED_AT_ONCE // (width * len(original.planes)) // _BAND_STEP, 1) * _BAND_STEP
    for y in range(0, max(height - _BAND_STEP, 1), rows):
        is_last = y + rows >= height - _BAND_STEP  # a short band might have no subsampled row
        new, old = decode(
            [copy, original],
            planes=True,
            raw_components=True,
            region=(0, y, width, height if is_last else rows),
            codec=original._codec,
        )
        if len(new) != len(old) or not all(map(np.array_equal, new, old)):
            raise InternalError("verification failed: the file decodes to other samples")


def transcode(
    source: "Source | Iterable[Source]",
    *,
    ht: bool | None = None,
    classic: bool = False,
    keep_layers: bool = False,
    ht_sets: bool = False,
    boxed: bool | None = None,
    strip: bool = False,
    samples_only: bool = False,
    nodata: Literal["keep", "none"] = "keep",
    xml: "Xml | None" = None,
    verify: bool = False,
    errors: Errors = "raise",
    codec: EngineSource | None = None,
    **options: Unpack[OrganisationOptions],
) -> Any:
    """Gives a file as HTJ2K (`ht=True`) or as Part 1 (`ht=False`), in bytes; or a list as a list.

    No decoded sample changes, in a lossy file either. Boxes and comments are carried over, and
    several quality layers become one, with a warning. `order`, `precincts`, `tile_parts`, `plt`,
    `tlm`, `sop` and `eph` reorganise the file as in `encode`, and what is not stated stays. With
    any of them `ht` may be left out, to keep the block coder.

    keep_layers   keep the layers instead, which OpenJPH cannot read in HTJ2K
    ht_sets       keep each of them exactly, in a larger HTJ2K file that few decoders read
    boxed         whether the result has boxes; by default, if the input has
    strip         keep only the metadata that is needed to read the samples
    samples_only  give a bare codestream even if it cannot say what the samples mean
    nodata        "none" drops the NoData value
    xml           a document to embed, in bytes or as its path, or a list of them
    verify        fail unless both files decode to the same samples and no metadata is lost
    errors        "return" gives the error in the place of a bad image
    """
    check_keywords("transcode", options, frozenset(TranscodeOptions.__annotations__))
    given = {name: value for name, value in options.items() if value is not None}
    organisation = organisation_of(given) if given else None
    documents = xml_documents(() if xml is None else xml)
    wants_ht = either({"classic": classic} | ({} if ht is None else {"ht": ht}), "ht", "classic")
    if wants_ht is None and not given:
        raise ArgumentError("transcode needs ht=True or ht=False")
    flags = KEEP_LAYERS if switch("keep_layers", keep_layers) else 0
    if switch("ht_sets", ht_sets):
        if not (wants_ht and flags):
            raise ArgumentError("ht_sets needs ht=True and keep_layers=True")
        flags |= HT_SETS
    ignores_nodata = word("nodata", nodata, IGNORES_NODATA)
    outcomes = outcomes_for(source, errors)
    engine = engine_of(codec, HOST)
    jobs = _native.Transcoding(len(outcomes.items), outcomes)
    planned: dict[int, tuple[Image, _native.NativeMetadata | None]] = {}
    for index, handle in enumerate(open_handles(engine, outcomes)):
        if handle is None:
            continue
        image, metadata = Image(handle, None, codec), None
        has_boxes = image.boxed if boxed is None else switch("boxed", boxed)
        try:
            _native.check_one_image(handle)
            if documents and not has_boxes:
                raise ArgumentError("xml needs a file with boxes")
            may_lose_meaning = not has_boxes and (image.boxed or given)
            if strip or ignores_nodata or documents or may_lose_meaning:
                metadata, dropped, has_loss = _native.plan_metadata(
                    handle, has_boxes, strip, samples_only, ignores_nodata, bool(given), documents
                )
                if verify and has_loss:
                    raise UnsupportedError(f"verification failed: {'; '.join(dropped)}")
                outcomes.warn(index, dropped)
        except Error as error:
            outcomes.fail(index, error)
        else:
            is_ht = image.ht if wants_ht is None else wants_ht
            form = (HT if is_ht else 0) | (BOXED if has_boxes else 0)
            jobs.add_job(index, handle, flags | form, metadata, organisation)
            planned[index] = image, metadata
    results = jobs.run(engine, _native.Order())
    for index in sorted(planned.keys() - outcomes.failures.keys()) if verify else ():
        try:
            _verify(open(results[index], codec=codec), *planned[index])
        except Error as error:
            outcomes.fail(index, error)
    return outcomes.deliver(results)
