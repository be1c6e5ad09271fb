"""Slides written with tifffile, pydicom and imagecodecs, judged by OpenSlide and their source."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import openslide
import pytest
import tifffile
from pydicom import uid
from pydicom.encaps import encapsulate_extended
from pydicom.pixels import convert_color_space
from scans import (
    TILE,
    halvings,
    patches_of,
    tiles_of,
    tissue,
    write_level,
    write_svs,
    write_wsi,
    wsi_level,
)
from studies import dataset, item, picture, save, with_streams

import gpuj2k
import gpuj2k.dicom
import gpuj2k.slide

LEVELS = halvings(tissue())
CORNERS = np.random.default_rng(1).integers(-60, 420, (40, 2))
REGIONS = [
    ((0, 0), (400, 296)),
    ((-24, -40), (90, 70)),
    ((124, 92), (33, 47)),
    ((380, 280), (64, 64)),
]


def lossless(tile, mct=True):
    return imagecodecs.jpeg2k_encode(tile, codecformat="j2k", reversible=True, mct=mct)


def lossy(tile):
    return imagecodecs.jpeg2k_encode(tile, level=40, codecformat="j2k", reversible=False)


def luma_and_chroma(tile):
    return lossless(convert_color_space(tile, "RGB", "YBR_FULL"), mct=False)


def halved_chroma(tile):
    luma, blue, red = convert_color_space(tile, "RGB", "YBR_FULL").transpose(2, 0, 1)
    planes = gpuj2k.Planes([luma, blue[:, ::2], red[:, ::2]], subsampling=[(1, 1), (2, 1), (2, 1)])
    return gpuj2k.encode(planes, boxed=False)


def assert_like_openslide(path, allowed=0):
    with gpuj2k.slide.open(path) as ours, openslide.OpenSlide(path) as theirs:
        assert ours.level_dimensions == theirs.level_dimensions
        assert ours.level_downsamples == pytest.approx(theirs.level_downsamples)
        for key in ("mpp-x", "mpp-y", "objective-power"):
            key = f"openslide.{key}"
            assert float(ours.properties[key]) == pytest.approx(float(theirs.properties[key]))
        for downsample in (0.5, 1, 2, 3.9, 100):
            best = theirs.get_best_level_for_downsample(downsample)
            assert ours.get_best_level_for_downsample(downsample) == best
        for level in range(ours.level_count):
            for corner, size in REGIONS:
                a, b = (
                    ours.read_region(corner, level, size),
                    theirs.read_region(corner, level, size),
                )
                assert (a.mode, a.size) == (b.mode, b.size)
                assert np.abs(np.asarray(a, int) - np.asarray(b)).max() <= allowed


def assert_holds(slide, levels, background=255):
    assert slide.level_dimensions == tuple(image.shape[1::-1] for image in levels)
    for level, image in enumerate(levels):
        patches = slide.read_regions(CORNERS * 2**level, level, (70, 50))
        assert patches.dtype == image.dtype
        assert np.array_equal(patches, patches_of(image, CORNERS, (70, 50), background))


@pytest.mark.parametrize(
    ("compression", "encode", "allowed"),
    [
        (33005, lossless, 0),
        (33005, lossy, 1),
        (33003, luma_and_chroma, 1),
        (33003, halved_chroma, 1),
    ],
)
def test_aperio(compression, encode, allowed, tmp_path):
    """OpenSlide's Y'CbCr factors have five decimals, so it rounds a few halves the other way."""
    assert_like_openslide(write_svs(tmp_path / "a.svs", LEVELS, encode, compression), allowed)


def test_what_aperio_says(tmp_path):
    slide = gpuj2k.slide.open(write_svs(tmp_path / "a.svs", LEVELS, lossless, mpp="0,4990"))
    assert (slide.mpp, slide.objective_power, slide.level_count) == ((0.499, 0.499), 40, 3)
    assert slide.properties["aperio.Filename"] == "a=b"
    assert slide.get_thumbnail((50, 50)).size == (50, 37)
    assert_holds(slide, LEVELS)


def test_a_location_goes_to_the_nearest_pixel_of_its_level(tmp_path):
    levels = [tissue(403, 299), LEVELS[2]]
    slide = gpuj2k.slide.open(write_svs(tmp_path / "a.svs", levels, lossless))
    location = np.multiply((37, 21), slide.level_downsamples[1]).astype(int)
    assert np.array_equal(slide.read_regions([location], 1, (9, 9))[0], levels[1][21:30, 37:46])


def test_a_missing_tile_is_background(tmp_path):
    slide = gpuj2k.slide.open(write_svs(tmp_path / "a.svs", LEVELS, lossless, missing={8}))
    expected = LEVELS[0].copy()
    expected[48:96, 64:128] = (1, 2, 3)
    patches = slide.read_regions(CORNERS, 0, (70, 50), background=(1, 2, 3))
    assert np.array_equal(patches, patches_of(expected, CORNERS, (70, 50), (1, 2, 3)))
    assert (slide.read_regions([(64, 48)], 0, TILE) == 255).all()
    assert not np.asarray(slide.read_region((64, 48), 0, TILE)).any()


def test_tiles_that_end_with_the_image(tmp_path):
    path = write_svs(tmp_path / "a.svs", LEVELS, lossless, is_cropped=True)
    assert_holds(gpuj2k.slide.open(path), LEVELS)


@pytest.mark.parametrize("stack_bytes", [30000, 1 << 30])
def test_shared_tiles_are_decoded_once(stack_bytes, tmp_path, monkeypatch):
    class Counting(gpuj2k.Codec):
        count = 0

        def decode(self, sources, **options):
            self.count += len(sources)
            return super().decode(sources, **options)

    monkeypatch.setattr(gpuj2k.slide.patches, "_HOST_STACK_BYTES", stack_bytes)
    corners = np.random.default_rng(2).integers(-20, 400, (3000, 2))
    out = np.zeros((3000, 20, 30, 3), np.uint8)
    with Counting(backend="cpu") as codec:
        slide = gpuj2k.slide.open(write_svs(tmp_path / "a.svs", LEVELS, lossless), codec=codec)
        assert slide.read_regions(corners, 0, (30, 20), out=out) is out
    assert codec.count == 7 * 7
    assert np.array_equal(out, patches_of(LEVELS[0], corners, (30, 20), 255))


def test_threads_and_processes_may_share_a_slide(tmp_path):
    slide = gpuj2k.slide.open(write_svs(tmp_path / "a.svs", LEVELS, lossless))
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                assert_holds, [slide, slide, slide, pickle.loads(pickle.dumps(slide))], [LEVELS] * 4
            )
        )


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("compression", [33003, 33004, 34712])
def test_plain_tiled_tiff(compression, is_nested, tmp_path):
    with tifffile.TiffWriter(
        tmp_path / "a.tif", bigtiff=is_nested, byteorder="><"[is_nested]
    ) as tiff:
        first = {
            "resolution": (40000, 20000),
            "resolutionunit": "centimeter",
            "subifds": 2 * is_nested,
        }
        for index, image in enumerate(LEVELS):
            write_level(
                tiff, image, lossless, compression, **({"subfiletype": 1} if index else first)
            )
        write_level(tiff, tissue(300, 50), lossless, compression, subfiletype=1)
    slide = gpuj2k.slide.open(tmp_path / "a.tif")
    assert slide.mpp == (0.25, 0.5)
    assert_holds(slide, LEVELS)


def write_ome(path, levels, axes, **options):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm"}
    options |= {
        "tile": TILE[::-1],
        "compression": "jpeg2000",
        "compressionargs": {"reversible": True},
    }
    with tifffile.TiffWriter(path, ome=True) as tiff:
        tiff.write(levels[0], subifds=len(levels) - 1, metadata={"axes": axes, **sizes}, **options)
        for image in levels[1:]:
            tiff.write(image, subfiletype=1, **options)
    return path


@pytest.mark.parametrize("is_planar", [False, True])
def test_ome_colour(is_planar, tmp_path):
    levels = [image.transpose(2, 0, 1) for image in LEVELS] if is_planar else LEVELS
    options = {"photometric": "rgb", "planarconfig": "separate" if is_planar else "contig"}
    path = write_ome(tmp_path / "a.ome.tif", levels, "SYX" if is_planar else "YXS", **options)
    slide = gpuj2k.slide.open(path)
    assert slide.mpp == (0.5, 0.25)
    assert_holds(slide, LEVELS)


@pytest.mark.parametrize("axes", ["ZCYX", "CZYX"])
def test_ome_fluorescence(axes, tmp_path):
    stack = np.stack([picture((200, 240, 4), 16, seed=z).transpose(2, 0, 1) for z in range(2)])
    stored = stack if axes == "ZCYX" else stack.swapaxes(0, 1)
    path = write_ome(
        tmp_path / "a.ome.tif", [stored, stored[..., ::2, ::2]], axes, photometric="minisblack"
    )
    slide = gpuj2k.slide.open(path, focal_plane=1)
    assert_holds(slide, halvings(stack[1].transpose(1, 2, 0), 2), background=0)
    with pytest.raises(gpuj2k.UnsupportedError, match="4 channels of uint16"):
        slide.read_region((0, 0), 0, (8, 8))
    with pytest.raises(gpuj2k.ArgumentError, match="no focal plane 2"):
        gpuj2k.slide.open(path, focal_plane=2)


def test_channels_in_pages_need_ome(tmp_path):
    stack = picture((96, 128, 2), 16).transpose(2, 0, 1)
    options = {"tile": (48, 64), "compression": "JPEG2000", "photometric": "minisblack"}
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "CY3"]}}
    for name in ("a.ome.tif", "a.tif"):
        tifffile.imwrite(tmp_path / name, stack, metadata=metadata, **options)
    assert gpuj2k.slide.open(tmp_path / "a.ome.tif").channel_names == ("DAPI", "CY3")
    with pytest.raises(gpuj2k.UnsupportedError, match="OME-TIFF"):
        gpuj2k.slide.open(tmp_path / "a.tif")


def test_channels_may_lack_different_tiles(tmp_path):
    planes = LEVELS[0].transpose(2, 0, 1)
    streams = [lossless(tile) for plane in planes for tile in tiles_of(plane)]
    streams[49 + 8] = b""
    tifffile.imwrite(
        tmp_path / "a.tif",
        iter(streams),
        shape=planes.shape,
        dtype=np.uint8,
        tile=TILE[::-1],
        compression=34712,
        photometric="rgb",
        planarconfig="separate",
    )
    expected = LEVELS[0].copy()
    expected[48:96, 64:128, 1] = 255
    assert_holds(gpuj2k.slide.open(tmp_path / "a.tif"), [expected])


def plain_rgb(tile):
    return lossless(tile, mct=False)


@pytest.mark.parametrize(
    ("colour", "encode", "allowed"), [("RGB", plain_rgb, 0), ("YBR_ICT", lossy, 1)]
)
def test_dicom(colour, encode, allowed, tmp_path):
    assert_like_openslide(write_wsi(tmp_path, LEVELS, encode, colour=colour), allowed)


@pytest.mark.parametrize("colour", ["YBR_ICT", "YBR_FULL"])
@pytest.mark.parametrize("encode", [luma_and_chroma, halved_chroma])
def test_dicom_with_the_tiles_of_aperio(colour, encode, tmp_path):
    slide = gpuj2k.slide.open(write_wsi(tmp_path, LEVELS[:1], encode, colour=colour))
    original = gpuj2k.slide.open(write_svs(tmp_path / "a.svs", LEVELS[:1], encode, 33003))
    assert_holds(slide, original.read_regions([(0, 0)], 0, (400, 296)))


def test_a_dicom_slide_after_conversion(tmp_path):
    write_wsi(tmp_path / "in", LEVELS, lossless, colour="YBR_RCT")
    gpuj2k.dicom.convert(tmp_path / "in", tmp_path / "out")
    slide = gpuj2k.slide.open(tmp_path / "out")
    assert slide.mpp == (0.25, 0.5)
    assert_holds(slide, LEVELS)


def test_sparse_dicom(tmp_path):
    order = [number for number in reversed(range(49)) if number != 8]
    path = save(wsi_level(LEVELS[0], plain_rgb, order=order), tmp_path / "a.dcm")
    assert_like_openslide(path)
    assert (gpuj2k.slide.open(path).read_regions([(64, 48)], 0, TILE) == 255).all()


def test_a_dicom_level_in_two_files_with_frames_in_fragments(tmp_path):
    streams = [lossless(tile) for tile in tiles_of(LEVELS[0])]
    for name, first, part in (("b", 0, streams[:20]), ("a", 20, streams[20:])):
        ds = wsi_level(
            LEVELS[0], lossless, ConcatenationFrameOffsetNumber=first, NumberOfFrames=len(part)
        )
        save(with_streams(ds, part, fragments_per_frame=2, has_bot=False), tmp_path / name)
    assert_holds(gpuj2k.slide.open(tmp_path / "a"), LEVELS[:1])
    (tmp_path / "b").unlink()
    with pytest.raises(gpuj2k.CorruptError, match="29 of 49 tiles"):
        gpuj2k.slide.open(tmp_path / "a")


@pytest.mark.parametrize("table", ["basic", "extended", "zeros"])
def test_a_sound_offset_table_spares_a_walk_through_the_file(table, tmp_path, monkeypatch):
    streams = [lossless(tile) for tile in tiles_of(LEVELS[0])]
    ds = with_streams(wsi_level(LEVELS[0], lossless), streams, fragments_per_frame=2)
    if table == "extended":
        tables = encapsulate_extended(streams)
        ds.PixelData, ds.ExtendedOffsetTable, ds.ExtendedOffsetTableLengths = tables
    if table == "zeros":
        ds.PixelData = ds.PixelData[:8] + bytes(4 * 49) + ds.PixelData[8 + 4 * 49 :]
    else:
        monkeypatch.setattr(gpuj2k.dicom.fragments, "parse_fragments", None)
    slide = gpuj2k.slide.open(save(ds, tmp_path / "a.dcm"))
    assert_holds(pickle.loads(pickle.dumps(slide)), LEVELS[:1])


def test_a_wrong_offset_is_an_error(tmp_path):
    ds = wsi_level(LEVELS[0], lossless)
    ds.PixelData = ds.PixelData[:12] + bytes([ds.PixelData[12] ^ 2]) + ds.PixelData[13:]
    with pytest.raises(gpuj2k.CorruptError, match="offset table does not lead to frame 2"):
        gpuj2k.slide.open(save(ds, tmp_path / "a.dcm")).read_regions([(64, 0)], 0, TILE)


def test_dicom_optical_paths_and_focal_planes(tmp_path):
    stack = np.stack([picture((100, 130, 2), 16, seed=z) for z in range(3)])
    tiles = [t for path in range(2) for z in range(3) for t in tiles_of(stack[z, ..., path])]
    ds = wsi_level(
        stack[0, ..., 0],
        lossless,
        "MONOCHROME2",
        NumberOfFrames=len(tiles),
        TotalPixelMatrixFocalPlanes=3,
        OpticalPathSequence=[item(OpticalPathIdentifier=name) for name in ("DAPI", "CY3")],
    )
    path = save(with_streams(ds, map(lossless, tiles)), tmp_path / "a.dcm")
    assert_holds(gpuj2k.slide.open(path, focal_plane=2), [stack[2]], background=0)
    assert gpuj2k.slide.open(path).channel_names == ("DAPI", "CY3")


def flat_level(side, value, name="1", **attributes):
    paths = [item(OpticalPathIdentifier=name)]
    image = np.full((side, side), value, np.uint8)
    return wsi_level(image, lossless, "MONOCHROME2", OpticalPathSequence=paths, **attributes)


def corner_of(slide, level, x=0):
    return slide.read_regions([(x, 0)], level, (1, 1)).ravel().tolist()


def test_channels_do_not_follow_the_names_of_files(tmp_path):
    for file, (side, name) in enumerate([(128, "10"), (128, "2"), (64, "2"), (64, "10")]):
        save(flat_level(side, int(name), name), tmp_path / f"{file}.dcm")
    slide = gpuj2k.slide.open(tmp_path)
    assert slide.channel_names == ("2", "10")
    assert corner_of(slide, 0) == corner_of(slide, 1) == [2, 10]
    save(flat_level(64, 3, "3"), tmp_path / "3.dcm")
    with pytest.raises(gpuj2k.UnsupportedError, match="64x64 level has the optical paths"):
        gpuj2k.slide.open(tmp_path)


def test_a_missing_part_of_a_sparse_level_is_not_background(tmp_path):
    for number in (1, 2):
        part = {"InConcatenationNumber": number, "InConcatenationTotalNumber": 2}
        ds = flat_level(128, 9, order=[number - 1], ConcatenationUID="1.2.3", **part)
        save(ds, tmp_path / f"{number}.dcm")
    assert corner_of(gpuj2k.slide.open(tmp_path), 0, TILE[0]) == [9]
    (tmp_path / "2.dcm").unlink()
    with pytest.raises(gpuj2k.CorruptError, match="1 of its 2 files"):
        gpuj2k.slide.open(tmp_path)


def test_focal_planes_may_follow_the_tissue_and_be_in_one_level(tmp_path):
    for plane in (0, 1):
        ds = flat_level(128, 10 + plane, order=[0, 1])
        for frame in ds.PerFrameFunctionalGroupsSequence:
            frame.PlanePositionSlideSequence[0].ZOffsetInSlideCoordinateSystem += plane
        save(ds, tmp_path / f"{plane}.dcm")
    save(flat_level(64, 5), tmp_path / "overview.dcm")
    slide = gpuj2k.slide.open(tmp_path, focal_plane=1)
    assert corner_of(slide, 0) == corner_of(slide, 0, TILE[0]) == [11]
    assert corner_of(slide, 1) == [5]
    with pytest.raises(gpuj2k.ArgumentError, match="128x128 level has 2"):
        gpuj2k.slide.open(tmp_path, focal_plane=2)
    save(flat_level(128, 10, order=[0, 1, 2]), tmp_path / "0.dcm")
    with pytest.raises(gpuj2k.UnsupportedError, match="ambiguous"):
        gpuj2k.slide.open(tmp_path)


def test_two_dicom_slides_in_one_folder(tmp_path):
    path = write_wsi(tmp_path, LEVELS, lossless)
    (tmp_path / "scanner.log").touch()
    save(wsi_level(tissue(500, 100), lossless, SeriesInstanceUID="1.2.3"), tmp_path / "other.dcm")
    assert_holds(gpuj2k.slide.open(path), LEVELS)
    with pytest.raises(gpuj2k.ArgumentError, match="several slides"):
        gpuj2k.slide.open(tmp_path)


@pytest.mark.parametrize("compression", ["JPEG", "LZW", "NONE"])
def test_another_compression_is_refused_by_name(compression, tmp_path):
    tifffile.imwrite(tmp_path / "a.svs", LEVELS[0], tile=(64, 64), compression=compression)
    with pytest.raises(gpuj2k.UnsupportedError, match=rf"a\.svs.*compression is {compression}"):
        gpuj2k.slide.open(tmp_path / "a.svs")


def test_other_files_are_refused_by_name(tmp_path):
    jpeg = wsi_level(LEVELS[2], lossless)
    jpeg.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    (tmp_path / "text").write_text("no slide")
    for path, cause in (
        (save(jpeg, tmp_path / "jpeg/a.dcm"), "JPEG Baseline"),
        (save(dataset([picture()]), tmp_path / "ct.dcm"), "not a whole-slide"),
        (tmp_path / "text", "neither TIFF nor DICOM"),
        (tmp_path / "absent", "No such file"),
    ):
        with pytest.raises(gpuj2k.Error, match=cause):
            gpuj2k.slide.open(path)


def test_a_damaged_tile_is_named(tmp_path):
    path = write_svs(tmp_path / "a.svs", LEVELS, lossless)
    with tifffile.TiffFile(path) as tiff:
        offset = tiff.pages.first.dataoffsets[8]
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(b"junk")
    slide = gpuj2k.slide.open(path)
    slide.read_regions([(0, 0)], 0, TILE)
    with pytest.raises(gpuj2k.Error, match=r"a\.svs.*tile at \(64, 48\)"):
        slide.read_regions([(0, 0)], 0, (200, 200))


def test_a_file_that_is_cut_between_its_levels(tmp_path):
    path = write_svs(tmp_path / "a.svs", LEVELS, lossless)
    with tifffile.TiffFile(path) as tiff:
        end = tiff.pages[2].offset
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(gpuj2k.CorruptError, match="page 3 is missing"):
        gpuj2k.slide.open(path)


def test_a_cut_file_never_gives_background(tmp_path):
    whole = write_svs(tmp_path / "a.svs", LEVELS[:1], lossless).read_bytes()
    for size in (3, 9, 100, 500, len(whole) // 2):
        (tmp_path / "cut.svs").write_bytes(whole[:size])
        with pytest.raises(gpuj2k.Error, match="cut.svs"):
            gpuj2k.slide.open(tmp_path / "cut.svs").read_regions([(0, 0)], 0, (400, 296))


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (([(0, 0)], 3, (8, 8)), {}, "no level 3"),
        (([(0, 0)], -1, (8, 8)), {}, "no level -1"),
        (([(0, 0)], 0, (0, 8)), {}, "positive"),
        (([0, 0], 0, (8, 8)), {}, "pairs"),
        (([(0, np.nan)], 0, (8, 8)), {}, "finite"),
        (([(0, 0)], 0, (8, 8)), {"background": 256}, "background"),
        (([(0, 0)], 0, (8, 8)), {"out": np.zeros((2, 8, 8, 3), np.uint8)}, "shape"),
    ],
)
def test_wrong_requests(arguments, options, cause, tmp_path):
    slide = gpuj2k.slide.open(write_svs(tmp_path / "a.svs", LEVELS, lossless))
    with pytest.raises(gpuj2k.ArgumentError, match=cause):
        slide.read_regions(*arguments, **options)
    assert slide.read_regions([], 0, (8, 8)).shape == (0, 8, 8, 3)
