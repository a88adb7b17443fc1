"""numpy as the writer, the reader and the judge of tensor files."""

import io
import json
import pickle
import sys
import types
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
Array = NDArray[Any]


def load(folder: Path) -> object:
    """What numpy sees in each file."""
    arrays = {path.stem: np.load(path) for path in folder.glob("*.npy")}
    return {
        name: [array.dtype.name, array.shape, np.abs(array).astype(float).ravel().tolist()]
        for name, array in arrays.items()
    }


def widened(array: Array) -> Array:
    return array.astype(complex if array.dtype.kind == "c" else float)


def figures(base: Array, new: Array) -> dict[str, Any]:
    base, new = widened(base), widened(new)
    values = np.abs(new) if new.dtype.kind == "c" else new
    error = np.abs(new - base)
    norms = np.linalg.norm(base.ravel()), np.linalg.norm(new.ravel())
    return {
        "stats": {
            "min": values.min(),
            "max": values.max(),
            "mean": values.mean(),
            "l2": norms[1],
            "zero": int((values == 0).sum()),
        },
        "diff": {
            "cosine": np.vdot(base, new).real / (norms[0] * norms[1]),
            "distance": np.linalg.norm(error.ravel()),
            "max_abs_error": error.max(),
        },
        "worst_index": [int(along) for along in np.unravel_index(error.argmax(), error.shape)],
        "histogram": np.histogram(values, 16)[0].tolist(),
    }


def pairs(folder: Path) -> object:
    """Every type, with byte orders and layouts that differ between the sides and the containers."""
    random = np.random.default_rng(7)
    sides: dict[str, dict[str, Array]] = {"base": {}, "new": {}}
    for index, code in enumerate([*TYPES, "f4"]):
        # The last is long enough to be split between threads.
        shape = (3, 41, 37) if index < len(TYPES) else (1, 1031, 1021)
        base = random.normal(50, 10, shape) * (random.random(shape) > 0.3)
        if code[0] == "c":
            base = base + 1j * random.normal(0, 10, shape)
        new = base * random.normal(1, 0.01, shape)
        new[-1, 17, 5] = 0 if code == "?" else 120
        base[-1, 17, 5] = 1
        name = f"{np.dtype(code).name}_{index}"
        sides["base"][name] = base.astype(code, order="F" if index % 3 == 1 else "C")
        swapped = np.dtype(code).newbyteorder(">" if index % 2 else "<")
        sides["new"][name] = new.astype(swapped, order="F" if index % 4 == 1 else "C")
    for side, arrays in sides.items():
        (folder / side).mkdir()
        for name, array in arrays.items():
            np.save(folder / side / name, array)
    members: dict[str, Any] = dict(sides["base"])
    np.savez(folder / "base.npz", **members)
    # With this limit at 0, zipfile writes the ZIP64 records that it otherwise keeps for 2 GiB.
    vars(zipfile)["ZIP64_LIMIT"] = 0
    members.update(sides["new"])
    np.savez_compressed(folder / "new.npz", **members)
    return {name: figures(base, sides["new"][name]) for name, base in sides["base"].items()}


def small_floats(folder: Path) -> object:
    """Every float16, and float32 sums in two orders."""
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    np.save(folder / "halves.npy", halves)
    np.save(folder / "widened.npy", halves.astype(np.float64))
    left, right = np.random.default_rng(3).standard_normal((2, 64, 4096), dtype=np.float32)
    np.save(folder / "forward.npy", np.cumsum(left * right, axis=1)[:, -1])
    np.save(folder / "backward.npy", np.cumsum((left * right)[:, ::-1], axis=1)[:, -1])
    return None


def views(folder: Path) -> object:
    """A state dict as `torch.save` lays it out. Stand-ins give the pickle PyTorch's names."""
    names: dict[str, type] = {}
    for module, name in [("torch", "FloatStorage"), ("torch._utils", "_rebuild_tensor_v2")]:
        names[name] = type(name, (), {"__module__": module})
        sys.modules[module] = types.ModuleType(module)
        setattr(sys.modules[module], name, names[name])
    storage = object()

    class View:
        def __init__(self, *place: object) -> None:
            self.place = place

        def __reduce__(self) -> tuple[Any, ...]:
            return names["_rebuild_tensor_v2"], (storage, *self.place, False, OrderedDict())

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: object) -> object:
            return ("storage", names["FloatStorage"], "0", "cpu", 12) if value is storage else None

    state = OrderedDict[str, object](
        whole=View(0, (3, 4), (4, 1)),
        transposed=View(0, (4, 3), (1, 4)),
        layers=[View(8, (4,), (1,))],
        rate=0.5,
    )
    pickled = io.BytesIO()
    Pickler(pickled, protocol=2).dump(state)
    data = np.arange(12, dtype="<f4").tobytes()
    with zipfile.ZipFile(folder / "views.pt", "w") as archive:
        for name, content in [("data.pkl", pickled.getvalue()), ("data/0", data)]:
            archive.writestr(zipfile.ZipInfo(f"views/{name}"), content)
    return None


ACTIONS = {"load": load, "pairs": pairs, "small_floats": small_floats, "views": views}
print(json.dumps(ACTIONS[sys.argv[1]](Path(sys.argv[2]))))
