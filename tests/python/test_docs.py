"""The examples of each page, in order and in one namespace. test_ray.py runs those for Ray."""

import pytest

from examples import examples_of, run_examples


def test_the_guide_on_the_host(tmp_path):
    for module in ("fsspec", "torch", "zarr"):
        pytest.importorskip(module)
    every = examples_of("docs/python.md")
    examples = [code for code in every if '"cuda"' not in code and "gpuj2k.ray" not in code]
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
