//! What an object in a checkpoint's pickle is to a search for tensors.

use proftool_pickle::{Id, Pickle, Value};

use super::arrays::Parts;

/// No setting is made by these. They are named because Python, unlike this reader, would run them.
const RUNS_CODE: [&str; 9] = [
    "os.",
    "posix.",
    "nt.",
    "subprocess.",
    "runpy.",
    "builtins.eval",
    "builtins.exec",
    "__builtin__.eval",
    "__builtin__.exec",
];

pub(super) enum Content<'a> {
    Nothing,
    /// Objects, and their keys unless they go by position.
    Items {
        values: &'a [Id],
        has_keys: bool,
    },
    /// The tensor of a parameter or subclass.
    Wrapped(Id),
    /// An object of any other class: mostly settings, but perhaps a whole model.
    Object {
        arguments: Id,
        state: Option<Id>,
    },
    /// The arguments that describe a tensor.
    Tensor(&'a [Id]),
    /// One of numpy's.
    Array(Parts),
    /// Numbers that cannot be read, and why.
    Refused(String),
}

pub(super) fn content<'a>(pickle: &'a Pickle<'_>, id: Id) -> Content<'a> {
    match pickle[id] {
        Value::Tuple(items) | Value::List(items) | Value::Set(items) => {
            Content::Items { values: pickle.items(items), has_keys: false }
        }
        Value::Dict(items) => Content::Items { values: pickle.items(items), has_keys: true },
        Value::Persistent(_) => Content::Refused("a storage outside any tensor that is known here".into()),
        Value::Call { function, arguments, state } => call(pickle, function, arguments, state),
        _ => Content::Nothing,
    }
}

fn call<'a>(pickle: &'a Pickle<'_>, function: Id, mut arguments: Id, mut state: Option<Id>) -> Content<'a> {
    let mut function = pickle.global(function).unwrap_or_default();
    // A subclass, or a tensor with attributes, is the plain call and what to make of its result.
    if function == "torch._tensor._rebuild_from_type_v2"
        && let Some(&[plain, _, plain_arguments, attributes]) = pickle.sequence(arguments)
    {
        (function, arguments, state) =
            (pickle.global(plain).unwrap_or_default(), plain_arguments, Some(attributes));
    }
    let listed = pickle.sequence(arguments).unwrap_or_default();
    let refused = || {
        Content::Refused(format!(
            "the pickle calls {function}, which is refused: only dense tensors are read"
        ))
    };
    let (module, name) = function.rsplit_once('.').unwrap_or_default();
    match (name.strip_prefix("_rebuild_").filter(|_| module.starts_with("torch")), listed) {
        (Some("tensor" | "tensor_v2" | "tensor_v3"), _) => Content::Tensor(listed),
        (Some("npu_tensor"), _) => Content::Tensor(&listed[..listed.len().min(6)]),
        (
            Some(
                "parameter"
                | "parameter_with_state"
                | "device_tensor_from_numpy"
                | "device_tensor_from_cpu_tensor",
            ),
            &[tensor, ..],
        ) => Content::Wrapped(tensor),
        // Its elements are in its attributes, as a `DTensor`'s are.
        (Some("wrapper_subclass"), _) => state.map_or_else(refused, Content::Wrapped),
        (Some(_), _) => refused(),
        _ if RUNS_CODE.iter().any(|start| function.starts_with(start)) => refused(),
        _ if module.starts_with("numpy") => match Parts::of(pickle, name, listed, state) {
            Some(parts) => Content::Array(parts),
            None => Content::Nothing,
        },
        _ => Content::Object { arguments, state },
    }
}
