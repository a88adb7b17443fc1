//! The arguments and results of one call in dump.json.

use std::path::Path;

use serde_json::{Map, Value as Json};

use crate::dtype::element_count;
use crate::read::MAX_NAME;
use crate::run::{Feed, Slot, Value};
use crate::{Stats, Summary};

/// A slot, and for a tensor what was recorded of it.
pub(super) type Described = (Slot, Option<Summary>);

/// The slots of a call: its inputs and parameters, then its outputs. Files are looked for in `data`.
///
/// Also gives the names of the tensors whose shape cannot be read.
pub(super) fn slots(call: &Json, data: &Path) -> (Vec<Described>, Vec<String>) {
    const INPUTS: [(&str, &str); 4] = [
        ("input_args", "input"),
        ("input", "input"),
        ("input_kwargs", "input"),
        ("parameters", "parameters"),
    ];
    let mut found = (Vec::new(), Vec::new());
    for (key, name) in INPUTS {
        collect(&call[key], name.into(), Some(Feed::Unknown), data, &mut found);
    }
    for (key, value) in
        call.as_object().into_iter().flatten().filter(|(key, _)| INPUTS.iter().all(|(input, _)| input != key))
    {
        // The gradients of a module's parameters are listed by name, each in a list of one.
        let only =
            value.as_array().filter(|items| items.len() == 1 && key != "output").map(|items| &items[0]);
        collect(only.unwrap_or(value), key.clone(), None, data, &mut found);
    }
    found
}

fn collect(
    json: &Json,
    mut name: String,
    feed: Option<Feed>,
    data: &Path,
    found: &mut (Vec<Described>, Vec<String>),
) {
    // Everything inside repeats the name.
    if let Some((end, _)) = name.char_indices().nth(MAX_NAME) {
        name.truncate(end);
    }
    match json {
        Json::Array(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| collect(item, format!("{name}.{index}"), feed, data, found));
        }
        Json::Object(fields) if !fields.get("type").is_some_and(Json::is_string) => {
            fields.iter().for_each(|(key, item)| collect(item, format!("{name}.{key}"), feed, data, found));
        }
        Json::Object(fields) => {
            if let Some(summary) = summary(fields) {
                // Only the last part of the name is used, so that the index cannot point outside the dump.
                let file = fields
                    .get("data_name")
                    .and_then(Json::as_str)
                    .filter(|name| *name != "-1")
                    .and_then(|name| Path::new(name).file_name());
                let value = file.map_or_else(
                    || Value::Recorded(summary.clone().into()),
                    |file| Value::File(data.join(file).into()),
                );
                found.0.push((Slot { name: name.into(), feed, value }, Some(summary)));
            } else if ["Max", "data_name"].iter().any(|&key| fields.contains_key(key))
                && !fields.contains_key("value")
            {
                found.1.push(name);
            } else if let Some(value) = scalar(fields) {
                found.0.push((Slot { name: name.into(), feed: feed.map(|_| Feed::Argument), value }, None));
            }
        }
        _ => {}
    }
}

fn number(json: &Json) -> Option<f64> {
    json.as_f64().or_else(|| json.as_str()?.parse().ok()).or_else(|| json.as_bool().map(f64::from))
}

fn summary(fields: &Map<String, Json>) -> Option<Summary> {
    let length = |json| number(json).filter(|it| *it >= 0.0 && it.fract() == 0.0).map(|it| it as u64);
    let shape: Vec<u64> = fields.get("shape")?.as_array()?.iter().map(length).collect::<Option<_>>()?;
    let [max, min, mean, l2] = ["Max", "Min", "Mean", "Norm"].map(|key| number(fields.get(key)?));
    let stats = Stats { count: element_count(&shape, 1)?, min, max, mean, l2, ..Stats::default() };
    Some(Summary {
        dtype: fields.get("dtype").and_then(|name| name.as_str()?.parse().ok()),
        shape,
        stats,
        text: None,
        checksum: fields.get("md5").and_then(Json::as_str).map(Into::into),
    })
}

/// Devices, types and process groups are left out: they differ between runs that agree.
fn scalar(fields: &Map<String, Json>) -> Option<Value> {
    match (fields.get("type")?.as_str()?, fields.get("value")?) {
        ("str", Json::String(name)) if ["cpu", "cuda", "npu"].contains(&name.split(':').next()?) => None,
        ("str" | "slice" | "torch.Size", text) => Some(Value::of_argument(text, None)),
        (_, value) => Some(Value::of_argument(value, Some(number(value)?))),
    }
}
