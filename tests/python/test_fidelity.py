"""psnr= and max_error= keep their word, as the package decodes the file."""

import numpy as np
import pytest

import gpuj2k


def test_a_psnr_is_met_within_a_tenth():
    y, x = np.mgrid[:200, :300]
    grain = np.random.default_rng(1).normal(0, 6, y.shape)
    image = (128 + 80 * np.sin(x / 11) * np.cos(y / 17) + grain).astype(np.uint8)
    decoded = gpuj2k.decode(gpuj2k.encode(image, psnr=38))
    assert 38 <= gpuj2k.compare(image, decoded).psnr <= 38.1


@pytest.mark.parametrize("error", [1, 2])
def test_values_on_both_sides_of_nodata_keep_the_largest_error(error):
    coast = np.random.default_rng(1).choice([-2, -1, 0, 1, 2, 30], (48, 64)).astype(np.int16)
    decoded = gpuj2k.decode(gpuj2k.encode(coast, nodata=0, max_error=error, verify=True))
    assert np.array_equal(decoded == 0, coast == 0)
    assert np.abs(decoded - coast).max() <= error
