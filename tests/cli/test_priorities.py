"""--progressions and --raise, judged by OpenJPEG."""

import subprocess

from support import CommandTest, noise, read, write

NOISE = noise(64, 48)


def planes_by_openjpeg(name: str) -> list[bytes]:
    command = ["opj_decompress", "-i", name, "-o", "peer.raw", "-allow-partial"]
    subprocess.run(command, check=True, capture_output=True)
    raw, size = read("peer.raw"), NOISE.width * NOISE.height
    return [raw[start : start + size] for start in range(0, len(raw), size)]


def exact_planes(name: str) -> list[bool]:
    return [plane == bytes(NOISE.plane(c)) for c, plane in enumerate(planes_by_openjpeg(name))]


class Priorities(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        write("in.ppm", NOISE.pnm())

    def test_a_progression_comes_first_and_the_rest_follows(self) -> None:
        self.call("encode in.ppm out.j2k --no-mct --layers 2 --progressions 0,1,2,33,2,rpcl")
        self.assertEqual(exact_planes("out.j2k"), [True, True, True])
        whole = read("out.j2k")
        write("cut.j2k", whole[: len(whole) * 2 // 5])
        self.assertEqual(exact_planes("cut.j2k"), [False, True, False])

    def test_several_progressions_in_tiles(self) -> None:
        changes = "0,0,1,3,3,CPRL/2,0,3,6,1,PCRL/0,1,2,6,3,RLCP"
        self.call(f"encode in.ppm out.jp2 --layers 3 --tile 40 --verify --progressions {changes}")
        self.assertEqual(exact_planes("out.jp2"), [True, True, True])

    def test_a_raised_component_is_the_last_to_lose(self) -> None:
        self.call("encode in.ppm whole.j2k --no-mct --raise 2,12 --verify")
        self.assertEqual(exact_planes("whole.j2k"), [True, True, True])
        self.call("encode in.ppm half.j2k --no-mct --raise 2,12 --wavelet 5/3 --ratio 2")
        self.assertEqual(exact_planes("half.j2k"), [False, False, True])

    def test_what_cannot_be_written_is_refused(self) -> None:
        for value in ["0,0,1,3,3", "0,0,0,3,3,LRCP", "3,0,1,3,3,LRCP", "0,0,1,3,3,LRCP/"]:
            self.refused(f"encode in.ppm out.jp2 --progressions {value}", "takes", status=2)
        for value in ["1", "1,0", "1,31", "c=1,U=4"]:
            self.refused(f"encode in.ppm out.jp2 --raise {value}", "--raise takes", status=2)
        self.refused("encode in.ppm out.jp2 --progressions 0,3,1,3,4,LRCP", "holds no packets")
        self.refused("encode in.ppm out.jp2 --raise 3,1", "no component 3")
        self.refused("encode in.ppm out.jph --raise 0,1", "HTJ2K")
        self.refused("encode in.ppm out.jp2 -ROI c=0,U=4", "--raise", status=2)
