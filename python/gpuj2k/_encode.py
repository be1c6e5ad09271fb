"""Encoding arrays, alone or as one batch."""

import functools
from collections.abc import Iterator
from typing import Any, Unpack

from gpuj2k import _arguments, _native
from gpuj2k._arguments import Layout
from gpuj2k._compare import compare
from gpuj2k._decode import decode
from gpuj2k._engines import HOST, EngineSource, engine_of
from gpuj2k._image import open
from gpuj2k._native import Order, Strided
from gpuj2k._outcomes import Errors, Outcomes
from gpuj2k._planes import Planes
from gpuj2k._preset_files import is_preset_file
from gpuj2k._recipe import RECIPE_KEYWORDS, Recipe, RecipeOptions
from gpuj2k._samples import Samples, plain_samples
from gpuj2k.errors import ArgumentError, Error, InternalError


class EncodeOptions(RecipeOptions, total=False):
    layout: Layout | None
    stack: bool
    verify: bool
    errors: Errors


_KEYWORDS = RECIPE_KEYWORDS | frozenset(EncodeOptions.__annotations__)
_PLAIN_TYPES = frozenset((bool, int, float, str, type(None)))
_MOST_COLOUR_CHANNELS = 4


@functools.lru_cache(typed=True)
def _plain_recipe(**options: Any) -> Recipe:
    """Reading the options would otherwise be half of what Python adds to a call."""
    return Recipe(options)


def _outcomes_for(image: Any, stack: bool, errors: str, order: Order) -> Outcomes:
    if isinstance(image, (list, tuple, Iterator)):
        return Outcomes(list(image), False, errors, lambda _: None)
    if stack or getattr(image, "ndim", 0) == 4:
        array, is_boolean = plain_samples(image, order)
        if array.ndim < 3:
            raise ArgumentError(f"a stack of images has three or four axes, not {array.ndim}")
        return Outcomes(
            list(image) if is_boolean else array._items(), False, errors, lambda _: None
        )
    return Outcomes([image], True, errors, lambda _: None)


def _looks_channels_first(array: Strided) -> bool:
    shape = array.shape
    return len(shape) == 3 and shape[0] <= _MOST_COLOUR_CHANNELS < min(shape[1:]) // 4


def _check_needs(data: bytes, needs: int, codec: EngineSource | None) -> None:
    if unmet := _native.unmet_needs(open(data, codec=codec)._open_handle, needs):
        causes = " and ".join(unmet)
        raise ArgumentError(
            f'it would be off its profile, as {causes}; require="none" accepts that'
        )


def _verify(data: bytes, samples: Samples, recipe: Recipe, codec: EngineSource | None) -> None:
    array, coding = samples.arrays[0], recipe.coding
    layout: Layout = "CHW" if samples.channels_first else "HWC"
    decoded = decode(
        data,
        layout=layout,
        device=None if array._device == HOST else array._device,
        planes=samples.planes is not None,
        raw_components=not (coding.max_error and recipe.needs_plan),  # loss fills NoData's holes
        components=range(samples.count),
        codec=codec,
    )
    if coding.is_lossy and not coding.max_error:
        return
    original = array if samples.planes is None else Planes(samples.arrays, decoded.subsampling)
    if (
        not samples.has_bits_of(Samples(decoded, samples.channels_first, Order()))
        if samples.has_floats
        else compare(original, decoded, layout=layout, codec=codec).max_error > coding.max_error
    ):
        raise InternalError("verification failed: the file does not decode to the samples")


def encode(
    image: Any,
    *,
    layout: Layout | None = None,
    stack: bool = False,
    verify: bool = False,
    errors: Errors = "raise",
    codec: EngineSource | None = None,
    **options: Unpack[RecipeOptions],
) -> Any:
    """Encodes an array, on the host or a GPU, into bytes; or a list into a list. It holds integers
    of up to 32 bits, or float16 or float32, which are kept bit for bit.

    With no options the result is a lossless JP2 file. The command's options are keywords, in snake
    case: `ratio`, `bytes`, `psnr`, `max_error`, `quality`, `effort`, `tune`, `layers`, `ht`,
    `preset`, `require`, `fps`, `main_level`, `sub_level`, `xyz_from`, `wavelet`, `levels`, `mct`,
    `guard_bits`, `block`, `block_style`, `tile`, `precincts`, `order`, `progressions`, `raise_`,
    `tile_parts`, `plt`, `tlm`, `sop`, `eph` and `comment`. A preset may be the path of a file, and
    `xml` is a document in bytes, its path, or a list of them. These are for arrays:

    boxed         False gives a bare codestream
    bits          the depth, if less than the type's; one number, or one for each channel
    layout        "HWC", the default, or "CHW"
    stack         the first axis counts images, as it always does of four
    colour_space  "srgb", "grey", "sycc", "rec709", "cmyk" or "xyz"
    alpha         True or "premultiplied": the last channel is alpha
    exact         channels to code without loss in a lossy file
    nodata        the value of missing pixels, which stay exact in a lossy file
    palette       a table with a row for each entry, of which the array holds indices
    metadata      a `Metadata`
    origin, tile_origin
                  the corners of the image and of its tiles on the reference grid
    verify        decode each file again; a lossless one must give the samples, and one with
                  `max_error` must keep to it
    errors        "return" gives the error in the place of a bad image
    """
    _arguments.check_keywords("encode", options, _KEYWORDS)
    given: dict[str, Any] = dict(options)
    is_plain = _PLAIN_TYPES.issuperset(map(type, given.values()))
    reads_files = "xml" in given or is_preset_file(given.get("preset"))
    recipe = _plain_recipe(**given) if is_plain and not reads_files else Recipe(given)
    verify = verify or recipe.verifies
    channels_first = _arguments.word("layout", layout or "HWC", _arguments.LAYOUTS)
    order = Order()
    outcomes = _outcomes_for(image, stack, errors, order)

    borrowed: dict[int, Samples] = {}
    pictures: list[_native.Picture | None] = [None] * len(outcomes.items)
    for index, item in enumerate(outcomes.items):
        try:
            samples = borrowed[index] = Samples(item, channels_first, order)
            if layout is None and _looks_channels_first(samples.arrays[0]):
                outcomes.warn(
                    index, [f"it is taken to have {samples.count} channels; state its layout"]
                )
            pictures[index] = recipe.picture_of(samples, functools.partial(outcomes.warn, index))
        except Error as error:
            outcomes.fail(index, error)
    results = _native.Encoding(pictures, outcomes).run(engine_of(codec, order.device), order)

    needs = recipe.coding.needs
    for index in sorted(borrowed.keys() - outcomes.failures.keys()) if verify or needs else ():
        try:
            if needs:
                _check_needs(results[index], needs, codec)
            if verify:
                _verify(results[index], borrowed[index], recipe, codec)
        except Error as error:
            outcomes.fail(index, error)
    return outcomes.deliver(results)
