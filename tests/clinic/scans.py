"""Makes slides for the tests."""

import numpy as np
import tifffile
from pydicom import uid
from studies import dataset, item, picture, save, with_streams

TILE = (64, 48)  # width, height


def tissue(width=400, height=296, seed=0):
    return picture((height, width, 3), 8, seed=seed)


def halvings(image, count=3):
    return [np.ascontiguousarray(image[:: 2**level, :: 2**level]) for level in range(count)]


def tiles_of(image, is_cropped=False):
    width, height = TILE
    for y in range(0, image.shape[0], height):
        for x in range(0, image.shape[1], width):
            tile = image[y : y + height, x : x + width]
            padding = [(0, height - tile.shape[0]), (0, width - tile.shape[1]), (0, 0)]
            yield tile if is_cropped else np.pad(tile, padding[: image.ndim], constant_values=77)


def write_level(tiff, image, encode, compression, missing=(), is_cropped=False, **tags):
    tiles = enumerate(tiles_of(image, is_cropped))
    tiff.write(
        (b"" if number in missing else encode(tile) for number, tile in tiles),
        shape=image.shape,
        dtype=image.dtype,
        tile=TILE[::-1],
        compression=compression,
        metadata=None,
        **({"photometric": "rgb"} | tags),
    )


def write_svs(path, levels, encode, compression=33005, mpp="0.2520", **options):
    heading = "Aperio Image Library v12\r\n"
    with tifffile.TiffWriter(path) as tiff:
        for index, image in enumerate(levels):
            size = f"{image.shape[1]}x{image.shape[0]} J2K/KDU Q=70"
            fields = "" if index else f"|AppMag = 40|MPP = {mpp}|Filename = a=b"
            own = {} if index else options
            write_level(
                tiff, image, encode, compression, description=heading + size + fields, **own
            )
            if not index:
                tiff.write(image[::16, ::16], description=heading + "-> thumbnail", metadata=None)
        tiff.write(
            tissue(32, 24), description=heading + "label 32x24", subfiletype=1, metadata=None
        )
    return path


def wsi_level(
    image, encode, colour="RGB", kind="VOLUME", order=None, spacing=0.00025, **attributes
):
    """One file of a DICOM slide. With an `order`, it is sparse and has those tiles."""
    tiles = list(tiles_of(image))
    across = -(-image.shape[1] // TILE[0])
    chosen = tiles if order is None else [tiles[number] for number in order]
    ds = dataset(
        chosen,
        SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage,
        Modality="SM",
        ImageType=["ORIGINAL", "PRIMARY", kind, "NONE"],
        PhotometricInterpretation=colour,
        NumberOfFrames=len(chosen),
        TotalPixelMatrixColumns=image.shape[1],
        TotalPixelMatrixRows=image.shape[0],
        TotalPixelMatrixFocalPlanes=1,
        DimensionOrganizationType="TILED_FULL" if order is None else "TILED_SPARSE",
        OpticalPathSequence=[item(OpticalPathIdentifier="1", ObjectiveLensPower=20)],
        SharedFunctionalGroupsSequence=[
            item(PixelMeasuresSequence=[item(PixelSpacing=[spacing * 2, spacing])])
        ],
    )
    if order is not None:
        ds.PerFrameFunctionalGroupsSequence = [
            item(
                PlanePositionSlideSequence=[
                    item(
                        ColumnPositionInTotalImagePixelMatrix=number % across * TILE[0] + 1,
                        RowPositionInTotalImagePixelMatrix=number // across * TILE[1] + 1,
                        ZOffsetInSlideCoordinateSystem=number / 8,
                    )
                ]
            )
            for number in order
        ]
    ds.update(attributes)
    return with_streams(ds, map(encode, chosen), uid.JPEG2000)


def write_wsi(folder, levels, encode, **options):
    for index, image in enumerate(levels):
        ds = wsi_level(image, encode, spacing=0.00025 * 2**index, **options)
        save(ds, folder / f"{len(levels) - index}.dcm")
    save(wsi_level(tissue(*TILE), encode, kind="LABEL"), folder / "label.dcm")
    return folder / "1.dcm"


def patches_of(image, corners, size, background):
    """What read_regions should give."""
    margin = 1000
    padded = np.empty(
        (image.shape[0] + 2 * margin, image.shape[1] + 2 * margin, *image.shape[2:]), image.dtype
    )
    padded[...] = background
    padded[margin:-margin, margin:-margin] = image
    return np.stack([padded[y : y + size[1], x : x + size[0]] for x, y in np.add(corners, margin)])
