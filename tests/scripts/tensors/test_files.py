import io
import json
import zipfile

import ml_dtypes
import numpy as np
import pytest
from numpy.lib import format as npy
from safetensors.numpy import save_file

from rope_fpga import RopeError, read_tensors, write_tensor

X = np.arange(-12, 12).reshape(3, 2, 4)
SUFFIXES = [".npz", ".npy", ".safetensors"]


def npy_header(shape):
    file = io.BytesIO()
    npy.write_array_header_1_0(file, {"descr": "<i2", "fortran_order": False, "shape": shape})
    return file.getvalue()


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "i2", "i1", ml_dtypes.bfloat16])
def test_what_is_written_reads_back(tmp_path, suffix, dtype):
    write_tensor(tmp_path / f"t{suffix}", X.astype(dtype).transpose(1, 0, 2))
    x, positions = read_tensors(tmp_path / f"t{suffix}")
    widened = dtype is ml_dtypes.bfloat16 and suffix != ".safetensors"
    assert (x.dtype, positions) == (np.float32 if widened else dtype, None)
    assert x.tolist() == X.transpose(1, 0, 2).tolist()
    (tmp_path / "plain").touch()
    assert (tmp_path / f"t{suffix}").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.parametrize("x", [X.astype(">f4"), np.asfortranarray(X), X.astype(ml_dtypes.bfloat16)])
@pytest.mark.parametrize("name", ["positions", "position_ids"])
def test_a_compressed_archive_with_other_things_in_it(tmp_path, x, name):
    np.savez_compressed(tmp_path / "t.npz", x=x, note=np.array([{}]), **{name: [5, 6, 9]})
    read, positions = read_tensors(tmp_path / "t.npz")
    assert (read.tolist(), positions.tolist()) == (X.tolist(), [5, 6, 9])


def test_one_of_several_tensors_must_be_named(tmp_path):
    save_file({"q": X, "k": -X}, path := tmp_path / "t.safetensors")
    assert read_tensors(path, "k")[0].tolist() == (-X).tolist()
    with pytest.raises(RopeError, match="--tensor: 'k', 'q'"):
        read_tensors(path)


def test_positions_under_another_name_are_not_ignored(tmp_path):
    np.savez(tmp_path / "t.npz", x=X, pos=[5, 6, 9])
    with pytest.raises(RopeError, match="'pos' but no 'positions'"):
        read_tensors(tmp_path / "t.npz")


def test_nothing_is_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.savez(tmp_path / "t.npz", x=np.array([Trap()]))
    with pytest.raises(RopeError, match="never unpickled"):
        read_tensors(tmp_path / "t.npz")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("shape", "message"), [((1 << 30, 8, 128), "the limit is"), ((1 << 20, 8, 128), "cut short")]
)
def test_a_size_is_refused_from_the_header(tmp_path, shape, message):
    (tmp_path / "t.npy").write_bytes(npy_header(shape))
    with zipfile.ZipFile(tmp_path / "t.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", npy_header(shape))
    for name in ("t.npy", "t.npz"):
        with pytest.raises(RopeError, match=message):
            read_tensors(tmp_path / name)


@pytest.mark.parametrize(
    ("dtype", "size", "message"), [("I8", 3 << 30, "the limit is"), ("F8_E4M3", 8, "holds F8_E4M3")]
)
def test_a_safetensors_header_is_checked(tmp_path, dtype, size, message):
    header = json.dumps({"x": {"dtype": dtype, "shape": [size], "data_offsets": [0, size]}})
    with (tmp_path / "t.safetensors").open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header.encode())
        file.truncate(file.tell() + size)  # A hole, which takes no disk.
    with pytest.raises(RopeError, match=message):
        read_tensors(tmp_path / "t.safetensors")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_damaged_file_is_refused_or_read_and_never_crashes(tmp_path, suffix):
    write_tensor(path := tmp_path / f"t{suffix}", X.astype(np.int8))
    whole, refusals = path.read_bytes(), 0
    for place in range(len(whole)):
        path.write_bytes(whole[:place])
        with pytest.raises(RopeError, match=r"t\.\w+"):
            read_tensors(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :])
        try:
            read_tensors(path)
        except RopeError:
            refusals += 1
    assert refusals > 40
