//! Turns OTF2's attributes and parameters into the trace model's attributes.

use proftool_otf2::{self as otf2, Event, StringRef};
use proftool_trace::{Sink, Value};

use super::Otf2Source;

pub(super) fn add_attributes(source: &Otf2Source, attributes: &[otf2::Attribute], sink: &mut Sink<'_>) {
    for &(id, value) in attributes {
        add(source, source.translation.attribute_names.get(id.0).copied(), value, sink);
    }
}

pub(super) fn add_parameter(source: &Otf2Source, event: &Event<'_>, sink: &mut Sink<'_>) {
    let (id, value) = match *event {
        Event::ParameterString { parameter, value } => (parameter, value.into()),
        Event::ParameterInt { parameter, value } => (parameter, value.into()),
        Event::ParameterUnsignedInt { parameter, value } => (parameter, value.into()),
        _ => return,
    };
    add(source, source.translation.parameter_names.get(id.0).copied(), value, sink);
}

fn add(source: &Otf2Source, name: Option<StringRef>, value: otf2::Value, sink: &mut Sink<'_>) {
    let text;
    let value = match value {
        otf2::Value::U8(number) => Value::Integer(number.into()),
        otf2::Value::U16(number) => Value::Integer(number.into()),
        otf2::Value::U32(number) => Value::Integer(number.into()),
        otf2::Value::U64(number) if number <= i64::MAX as u64 => Value::Integer(number as i64),
        otf2::Value::I8(number) => Value::Integer(number.into()),
        otf2::Value::I16(number) => Value::Integer(number.into()),
        otf2::Value::I32(number) => Value::Integer(number.into()),
        otf2::Value::I64(number) => Value::Integer(number),
        otf2::Value::F32(number) => Value::Float(number.into()),
        otf2::Value::F64(number) => Value::Float(number),
        other => {
            text = match other {
                otf2::Value::U64(number) => number.to_string().into(),
                otf2::Value::String(id) => source.records.string(id).unwrap_or_default(),
                reference => format!("{reference:?}").into(),
            };
            Value::Text(&text)
        }
    };
    let name = name.and_then(|name| source.records.string(name));
    sink.attribute(name.as_deref().unwrap_or("<undefined>"), value);
}
