"""Arrays of PyTorch, CuPy and JAX, and the order of their streams."""

import concurrent.futures
import os
import threading

import numpy as np
import pytest

import gpuj2k
from pictures import assert_same, picture

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
RGB = picture()
FILE, OTHER_FILE = gpuj2k.encode([RGB, 255 - RGB])
A_WHILE = 300_000_000  # of a GPU's cycles: far longer than a call takes


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    # Loading a kernel or allocating memory waits for the GPU, and would hide a wrong order.
    for _ in range(2):
        tensor = torch.from_dlpack(gpuj2k.decode(FILE, device="cuda"))
        gpuj2k.encode(tensor.clone().fill_(1).copy_(tensor))
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    return torch


def test_pytorch_on_the_host():
    torch = pytest.importorskip("torch")
    batch = torch.zeros(2, 3, 61, 83).to(memory_format=torch.channels_last)
    files = [FILE, torch.frombuffer(bytearray(FILE), dtype=torch.uint8)]
    assert gpuj2k.decode(files, out=batch, layout="CHW", dtype=torch.float32) is batch
    assert_same(batch[1].permute(1, 2, 0).numpy(), RGB.astype("f4"))
    assert gpuj2k.encode(batch.to(torch.uint8), layout="CHW") == [FILE, FILE]
    assert_same(gpuj2k.decode(FILE, device=torch.device("cpu")), RGB)
    with pytest.raises(gpuj2k.ArgumentError, match="positive"):
        gpuj2k.decode(FILE, out=torch.zeros(1, 83, 3).expand(61, 83, 3))
    with pytest.raises(TypeError, match="float32"):
        gpuj2k.decode(FILE, out=torch.zeros(61, 83, 3, dtype=torch.bfloat16))


def test_jax_arrays_are_read_and_never_written():
    jax = pytest.importorskip("jax")
    for device in {*jax.devices(), *jax.devices("cpu")}:
        array = jax.device_put(RGB, device) + 0
        assert gpuj2k.encode(array) == FILE
        with pytest.raises(gpuj2k.ArgumentError, match="read-only"):
            gpuj2k.decode(OTHER_FILE, out=array)
        assert_same(np.asarray(array), RGB)


@pytest.mark.gpu
def test_jax_takes_device_arrays_without_a_copy():
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    ours = gpuj2k.decode([OTHER_FILE, FILE], device="cuda")[1]
    theirs = jax.dlpack.from_dlpack(ours)
    assert theirs.unsafe_buffer_pointer() == ours._address
    del ours
    assert_same(np.asarray(theirs), RGB)
    assert gpuj2k.encode(255 - theirs) == OTHER_FILE


@pytest.mark.gpu
def test_pytorch_takes_device_arrays_without_a_copy(torch):
    ours = gpuj2k.decode([FILE] * 3, device=torch.device("cuda"), stack=True, layout="CHW")
    for take in (torch.from_dlpack, lambda array: torch.as_tensor(array, device="cuda")):
        tensor = take(ours[1:, :, ::2])
        assert tensor.data_ptr() == ours[1]._address
        assert_same(tensor[1].cpu().numpy(), RGB.transpose(2, 0, 1)[:, ::2])
    assert_same(torch.from_dlpack(ours[0, ::-1]).cpu().numpy(), RGB.transpose(2, 0, 1)[::-1])


@pytest.mark.gpu
@pytest.mark.parametrize("on_side_stream", [False, True])
def test_pytorchs_earlier_work_comes_first(torch, on_side_stream):
    source = torch.from_numpy(RGB).cuda()
    tensor, before = torch.zeros_like(source), torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream() if on_side_stream else None):
        torch.cuda._sleep(A_WHILE)
        tensor.copy_(source)
        assert gpuj2k.encode(tensor) == FILE
        torch.cuda._sleep(A_WHILE)
        before.copy_(tensor)
        gpuj2k.decode(OTHER_FILE, out=tensor)
        assert_same(before.cpu().numpy(), RGB)
        assert_same(tensor.cpu().numpy(), 255 - RGB)


@pytest.mark.gpu
@pytest.mark.parametrize("then", ["freed", "written", "trimmed"])
def test_a_lent_array_is_safe_from_us_while_a_kernel_reads_it(torch, then):
    for _ in range(100):  # so that the next arrays need no cudaMalloc
        gpuj2k.decode(FILE, device="cuda").__dlpack__()
    array = gpuj2k.decode(FILE, device="cuda")
    tensor = torch.from_dlpack(array)
    copy = torch.zeros_like(tensor)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(A_WHILE)
        copy.copy_(tensor)
    del tensor
    if then == "written":
        gpuj2k.decode(OTHER_FILE, out=array)
    del array
    if then == "trimmed":
        gpuj2k.default_codec().trim()
    for _ in range(200):
        gpuj2k.decode(OTHER_FILE, device="cuda").__dlpack__()
    torch.cuda.synchronize()
    assert_same(copy.cpu().numpy(), RGB)


@pytest.mark.gpu
@pytest.mark.parametrize("by_interface", [False, True])
def test_cupy_in_both_directions_and_in_order(by_interface):
    cupy = pytest.importorskip("cupy")
    ours = gpuj2k.decode(FILE, device=cupy.cuda.Device())
    source = cupy.asarray(ours) if by_interface else cupy.from_dlpack(ours)
    assert source.data.ptr == ours._address

    late_copy = cupy.ElementwiseKernel(
        "T x, int64 cycles",
        "T y",
        "for (long long start = clock64(); clock64() - start < cycles;) {} y = x",
    )
    array = late_copy(cupy.zeros_like(source), 0)
    gpuj2k.encode(array)

    class OnlyInterface:
        __cuda_array_interface__ = property(lambda _: array.__cuda_array_interface__)

    given = OnlyInterface() if by_interface else array
    with cupy.cuda.Stream(non_blocking=True):
        late_copy(source, A_WHILE, array)
        assert gpuj2k.encode(given) == FILE
        late_copy(source, A_WHILE, array)
        gpuj2k.decode(OTHER_FILE, out=given)
        assert_same(array.get(), 255 - RGB)
    assert gpuj2k.encode(source[::-1]) == gpuj2k.encode(RGB[::-1])


@pytest.mark.gpu
def test_beside_a_training_loop_that_captures_graphs(torch):
    from gpuj2k.torch import Loader

    is_over = threading.Event()

    def keep_decoding():
        calls = 0
        while not is_over.is_set():
            calls += 1
            array = gpuj2k.decode([FILE] * (1 + calls % 9), device="cuda", stack=True)
            array.__dlpack__()
            assert gpuj2k.encode(array[0]) == FILE
            assert_same(array[-1, ::2], RGB[::2])
            if calls % 5 == 0:
                gpuj2k.default_codec().trim()
        return calls

    def train(captures):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 32 * 32, 2)).cuda()
        optimiser = torch.optim.SGD(model.parameters(), lr=1e-4)
        loader = Loader([FILE, OTHER_FILE] * 96, 16, labels=[0, 1] * 96, size=32, crop="random")
        losses, start = [], model[1].weight.detach().clone()
        for number, (images, labels) in enumerate(loader):
            optimiser.zero_grad()
            graph = torch.cuda.CUDAGraph() if captures and number else None
            with torch.cuda.graph(graph) if graph else torch.cuda.stream(None):
                loss = torch.nn.functional.cross_entropy(model(images), labels)
                loss.backward()
                optimiser.step()
                threading.Event().wait(0.02 if graph else 0)
            if graph:
                graph.replay()
            losses.append(loss.item())
            del loss
        return losses, model[1].weight.detach() - start

    expected_losses, expected_change = train(captures=False)
    with concurrent.futures.ThreadPoolExecutor(2) as threads:
        others = [threads.submit(keep_decoding) for _ in range(2)]
        try:
            losses, change = train(captures=True)
        finally:
            is_over.set()
        assert min(other.result() for other in others) > 10
    assert losses == pytest.approx(expected_losses, rel=1e-4)
    assert (change - expected_change).norm() < expected_change.norm() / 100
