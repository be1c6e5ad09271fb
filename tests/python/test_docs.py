"""The Python examples of the docs, each page's in order and in one namespace."""

import re
from pathlib import Path

import PIL.Image
import pytest

import gpuj2k
from pictures import picture, run_python

ROOT = Path(__file__).parents[2]
GIVEN = """
import glob, os, sys
os.dup2(1, 2)  # progress bars and Ray's log are no failure
os.chdir(sys.argv[1])
paths, url = sorted(glob.glob("photos/*.jp2")), f"file://{os.getcwd()}/scan.jp2"
"""


def examples_of(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def run_examples(examples, folder):
    (folder / "scan.jp2").write_bytes(gpuj2k.encode(picture(400, 520)))
    for name in ("photos", "masters"):
        (folder / name).mkdir()
    for number in range(3):
        image = picture(250, 300 + number, seed=number)
        (folder / f"photos/{number}.jp2").write_bytes(gpuj2k.encode(image))
        PIL.Image.fromarray(image).save(folder / f"masters/{number}.tif")
    code = "\n".join([GIVEN, *examples, "print('\\nall have run')"])
    assert "all have run" in run_python(code, folder, RAY_USAGE_STATS_ENABLED="0")


def test_the_guide_on_the_host(tmp_path):
    for module in ("fsspec", "torch", "zarr", "ray"):
        pytest.importorskip(module)
    examples = [code for code in examples_of("docs/python.md") if '"cuda"' not in code]
    assert len(examples) > 10
    run_examples(examples, tmp_path)


@pytest.mark.gpu
@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_on_a_gpu(page, tmp_path):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    examples = [code for code in examples_of(page) if '"cuda"' in code]
    assert examples
    run_examples(["import gpuj2k", *examples], tmp_path)


def test_the_readme_with_the_cpu_in_the_place_of_a_gpu(tmp_path):
    pytest.importorskip("torch")
    examples = [code.replace('"cuda"', '"cpu"') for code in examples_of("README.md")]
    assert examples
    run_examples(examples, tmp_path)
