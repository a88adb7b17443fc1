//! Reads the shapes of a call's arguments, as Kineto, torch_npu and Ascend's kernel tables write them.

use proftool_trace::{Region, RegionKind, Shape};
use serde_json::Value;

use super::arithmetic::{self, Argument};

pub(super) const ATTRIBUTES: [&str; 11] = [
    "Input Dims",
    "Input dims",
    "Input Shapes",
    "Input type",
    "Input Data Types",
    "Input Strides",
    "Concrete Inputs",
    "Output Shapes",
    "Type",
    "OP Type",
    "bytes",
];

pub(super) fn shape(call: &Region, attributes: &[(&str, &str)]) -> Option<Shape> {
    let text =
        |names: &[&str]| attributes.iter().find(|(name, _)| names.contains(name)).map(|&(_, text)| text);
    let mut shape = Shape::default();
    if call.kind == RegionKind::Memory {
        shape.bytes = Some(text(&["bytes"])?.parse().ok()?);
        return Some(shape);
    }
    let dims = lists(text(&["Input Dims", "Input dims", "Input Shapes"])?).filter(|dims| !dims.is_empty())?;
    let types = text(&["Input type", "Input Data Types"]).map(words).unwrap_or_default();
    let values = text(&["Concrete Inputs"]).map(words).unwrap_or_default();
    let strides = text(&["Input Strides"]).and_then(lists).unwrap_or_default();
    let arguments = Vec::from_iter(dims.iter().enumerate().map(|(index, dims)| Argument {
        dims: numbers(dims),
        strides: strides.get(index).map(numbers).unwrap_or_default(),
        element_type: types.get(index).map_or("", String::as_str),
        value: values.get(index).map_or("", String::as_str),
    }));
    match text(&["Type", "OP Type"]) {
        Some(kernel_type) => {
            let outputs = text(&["Output Shapes"]).and_then(lists).unwrap_or_default();
            let output = outputs.first().map(numbers).unwrap_or_default();
            shape.flops = arithmetic::ascend_flops(kernel_type, &arguments, &output);
            shape.bytes = arithmetic::ascend_bytes(kernel_type, &arguments);
        }
        None => {
            shape.flops = arithmetic::flops(&call.name, &arguments);
            shape.bytes = arithmetic::bytes(&call.name, &arguments);
        }
    }
    let first_tensor = arguments.iter().find(|it| !it.dims.is_empty() && !it.element_type.is_empty());
    shape.element_type = first_tensor.map(|it| it.element_type.trim_start_matches("c10::").into());
    shape.dims = Some(Value::from(dims).to_string());
    Some(shape)
}

/// A list for each argument, from JSON or from `32,3;64;;`.
fn lists(text: &str) -> Option<Vec<Value>> {
    match text.trim_start().starts_with('[') {
        true => serde_json::from_str(text).ok(),
        false => text.split(';').map(|list| serde_json::from_str(&format!("[{list}]")).ok()).collect(),
    }
}

/// A text for each argument, from JSON or from `float;Scalar`.
fn words(text: &str) -> Vec<String> {
    serde_json::from_str(text).unwrap_or_else(|_| text.split(';').map(|word| word.trim().into()).collect())
}

/// Empty for anything but a flat list, such as the shapes of a list of tensors.
fn numbers(list: &Value) -> Vec<u64> {
    list.as_array().and_then(|list| list.iter().map(Value::as_u64).collect()).unwrap_or_default()
}
