"""HTJ2K gets layers only on request, and a higher effort keeps what the keywords state."""

import numpy as np
import pytest

import gpuj2k
from pictures import assert_same, picture

RGB = picture()
DOTS = (128 + 64 * (np.random.default_rng(1).random((96, 96, 3)) < 0.03)).astype(np.uint8)


@pytest.mark.parametrize("ht_sets", [False, True])
def test_ht_layers_end_lossless(ht_sets):
    data = gpuj2k.encode(RGB, ht=True, ratio=[10, 4, 1], ht_sets=ht_sets)
    assert_same(gpuj2k.decode(data), RGB)
    assert not np.array_equal(gpuj2k.decode(data, layers=1), gpuj2k.decode(data, layers=2))


def test_transcoding_keeps_each_layer():
    source = gpuj2k.encode(RGB, layers=3)
    kept = gpuj2k.transcode(source, ht=True, keep_layers=True, ht_sets=True)
    for layers in (1, 2, 3):
        assert_same(gpuj2k.decode(kept, layers=layers), gpuj2k.decode(source, layers=layers))


def test_a_higher_effort_chooses_only_what_is_left_open():
    usual, small = gpuj2k.encode(DOTS), gpuj2k.encode(DOTS, effort=2)
    assert len(small) < len(usual) / 2
    assert_same(gpuj2k.decode(small), DOTS)
    assert gpuj2k.encode(DOTS, effort=3, levels=5, mct=True, block_style="none") == usual
