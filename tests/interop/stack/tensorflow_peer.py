"""Prints as JSON the traces that TensorFlow loads.

tensorflow_peer.py load FILE    from a GraphDebugInfo file
tensorflow_peer.py save FOLDER  from a SavedModel that it first writes there
"""

import json
import sys
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.framework import graph_debug_info_pb2
from tensorflow.python.util import tf_stack


def forward(x: Any) -> Any:
    return tf.math.log(x, name="planted")


def save(folder: Path) -> Path:
    model = tf.Module()
    model.forward = tf.function(forward, input_signature=[tf.TensorSpec((None, 4))])
    options = tf.saved_model.SaveOptions(save_debug_info=True)
    tf.saved_model.save(model, str(folder), options=options)
    return folder / "debug" / "saved_model_debug_info.pb"


def load(file: Path) -> dict[str, list[tuple[str, int, str]]]:
    info = graph_debug_info_pb2.GraphDebugInfo.FromString(file.read_bytes())
    traces = tf_stack.LoadTracesFromDebugInfo(info)
    return {key: [(f.filename, f.lineno, f.name) for f in traces[key]] for key in traces}


if __name__ == "__main__":
    verb, path = sys.argv[1], Path(sys.argv[2])
    json.dump(load(save(path) if verb == "save" else path), sys.stdout)
