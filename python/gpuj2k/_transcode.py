"""From one block coder to the other, with no change to a sample."""

from collections.abc import Iterable
from typing import Any, Literal, TypedDict

from gpuj2k import _native
from gpuj2k._arguments import switch, word
from gpuj2k._coding import BOXED, HT, HT_SETS, KEEP_LAYERS, either
from gpuj2k._engines import HOST, EngineSource, engine_of
from gpuj2k._outcomes import Errors
from gpuj2k._sources import Source, open_handles, outcomes_for
from gpuj2k._view import IGNORES_NODATA
from gpuj2k.errors import ArgumentError, Error


class TranscodeOptions(TypedDict, total=False):
    ht: bool | None
    classic: bool
    keep_layers: bool
    ht_sets: bool
    boxed: bool | None
    strip: bool
    samples_only: bool
    nodata: Literal["keep", "none"]
    errors: Errors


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
    errors: Errors = "raise",
    codec: EngineSource | None = None,
) -> Any:
    """Gives a file as HTJ2K (`ht=True`) or as Part 1 (`ht=False`), in bytes; or a list as a list.

    No decoded sample changes, in a lossy file either. Boxes and comments are carried over, and
    several quality layers become one, with a warning.

    keep_layers   keep the layers instead, which OpenJPH cannot read in HTJ2K
    ht_sets       keep each of them exactly, in a larger HTJ2K file that few decoders read
    boxed         whether the result has boxes; by default, if the input has
    strip         keep only the metadata that is needed to read the samples
    samples_only  give a bare codestream even if it cannot say what the samples mean
    nodata        "none" drops the NoData value
    errors        "return" gives the error in the place of a bad image
    """
    wants_ht = either({"classic": classic} | ({} if ht is None else {"ht": ht}), "ht", "classic")
    if wants_ht is None:
        raise ArgumentError("transcode needs ht=True or ht=False")
    flags = (HT if wants_ht else 0) | (KEEP_LAYERS if switch("keep_layers", keep_layers) else 0)
    if switch("ht_sets", ht_sets):
        if flags != HT | KEEP_LAYERS:
            raise ArgumentError("ht_sets needs ht=True and keep_layers=True")
        flags |= HT_SETS
    ignores_nodata = word("nodata", nodata, IGNORES_NODATA)
    outcomes = outcomes_for(source, errors)
    engine = engine_of(codec, HOST)
    jobs = _native.Transcoding(len(outcomes.items), outcomes)
    for index, handle in enumerate(open_handles(engine, outcomes)):
        if handle is None:
            continue
        had_boxes = handle.info()[-1]
        has_boxes = had_boxes if boxed is None else switch("boxed", boxed)
        metadata = None
        try:
            _native.check_one_image(handle)
            if strip or ignores_nodata or (had_boxes and not has_boxes):
                metadata, dropped = _native.plan_metadata(
                    handle, has_boxes, strip, samples_only, ignores_nodata
                )
                outcomes.warn(index, dropped)
        except Error as error:
            outcomes.fail(index, error)
        else:
            jobs.add_job(index, handle, flags | (BOXED if has_boxes else 0), metadata)
    return outcomes.deliver(jobs.run(engine, _native.Order()))
