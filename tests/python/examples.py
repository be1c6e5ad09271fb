"""Running the Python examples of the docs."""

import re
from pathlib import Path

import PIL.Image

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
    assert "all have run" in run_python(code, folder)
