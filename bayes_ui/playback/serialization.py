"""The binary format of the player's messages. `frame_client.js` decodes it."""

import dataclasses
import struct
from typing import Any

import numpy as np
import orjson

# With a smaller range, relative to the largest magnitude, float32 rounding would move points on screen.
_MIN_FLOAT32_RELATIVE_RANGE = 1e-3


def serialize_message(message: Any) -> bytes:
    """Encode `message` as a uint32 length, a JSON header of that length, and 8-byte-aligned array buffers.

    Parameters
    ----------
    message : object
        JSON values, iterables, NumPy arrays and dataclasses. A dataclass becomes its fields, with its class name
        under "kind". A numeric array becomes its dtype, byte offset and shape; each array object is encoded once.

    Returns
    -------
    bytes
    """
    buffers = bytearray()
    descriptors: dict[int, tuple[np.ndarray, dict[str, Any]]] = {}  # the reference prevents reuse of the array's id

    def encode_value(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if value.dtype.kind in "OUT":
                return value.tolist()
            if id(value) not in descriptors:
                array = _downcast_array(value)
                descriptor = {"dtype": array.dtype.type.__name__, "offset": len(buffers), "shape": value.shape}
                descriptors[id(value)] = value, descriptor
                buffers.extend(array.tobytes() + bytes(-array.nbytes % 8))
            return descriptors[id(value)][1]
        if isinstance(value, np.generic):
            return value.item()
        return {"kind": type(value).__name__, **vars(value)} if dataclasses.is_dataclass(value) else list(value)

    header = orjson.dumps(message, default=encode_value, option=orjson.OPT_PASSTHROUGH_DATACLASS)
    header += b" " * (-(len(header) + 4) % 8)
    return struct.pack("<I", len(header)) + header + buffers


def _downcast_array(array: np.ndarray) -> np.ndarray:
    """Convert `array` to uint8, int8, float32 or float64, without a visible loss of precision."""
    if array.dtype in (np.uint8, np.float32) or array.dtype == bool:
        return array.view(np.uint8) if array.dtype == bool else array
    if array.size <= 64:
        return array.astype(np.float64)
    low, high = np.fmin.reduce(array, axis=None), np.fmax.reduce(array, axis=None)
    if array.dtype.kind in "iu":
        return array.astype(np.int8 if low >= -128 and high < 128 else np.float64)
    magnitude = max(abs(low), abs(high))
    fits_float32 = 1e-30 < magnitude < 1e30 and high - low > _MIN_FLOAT32_RELATIVE_RANGE * magnitude
    return array.astype(np.float32 if fits_float32 else np.float64)
