//! `.pt` files: the tensors in whatever `torch.save` was given.

mod arrays;
mod content;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use proftool_pickle::{Fault, Id, Pickle, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use self::content::{Content, content};
use super::{MAX_AXES, MAX_NAME, Members, checked_count, dotted, require};
use crate::tensor::{Storage, ZipMember};
use crate::{Cause, Dtype, Tensor};

/// The pickle only describes the tensors, each in about 100 bytes and 30 opcodes.
const MAX_PICKLE: u64 = 16 << 20;
const MAX_OPCODES: u32 = 4 << 20;
/// A whole model takes three levels for each of its own. A container that holds itself has no end.
const MAX_NESTING: usize = 128;
/// What the names of all tensors and containers may take, with [`ENTRY_BYTES`] more for each.
const MAX_NAMES_BYTES: usize = 64 << 20;
const ENTRY_BYTES: usize = 256;
/// The attributes of an `nn.Module` that the names in its `state_dict` leave out.
const MODULE_PARTS: [&str; 3] = ["_modules", "_parameters", "_buffers"];

/// A tensor as a view of a storage. `first` and `strides` count elements.
struct Description {
    dtype: String,
    /// The name of the storage's member in `data/`.
    key: String,
    first: u64,
    shape: Vec<u64>,
    strides: Vec<u64>,
}

struct Reader<'a> {
    path: &'a Arc<Path>,
    pickle: Pickle<'a>,
    /// The members of the archive, by their names inside its top folder.
    members: FxHashMap<&'a str, ZipMember>,
    is_big_endian: bool,
}

pub(super) fn open(
    path: &Arc<Path>,
    file: &File,
    stem: &str,
    members: &[(String, ZipMember)],
) -> Result<Members, Cause> {
    let inside = members
        .iter()
        .filter_map(|(name, member)| Some((name.strip_prefix(stem)?.strip_prefix('/')?, *member)));
    // PyTorch can be told to compute no checksums, and then writes zeros.
    let checked = |member: ZipMember| ZipMember { crc: member.crc.filter(|&crc| crc != 0), ..member };
    let members: FxHashMap<_, _> = inside.map(|(name, member)| (name, checked(member))).collect();
    let read = |name: &str| -> Result<Vec<u8>, Cause> {
        let mut bytes = Vec::new();
        match members.get(name) {
            Some(member) if member.size > MAX_PICKLE => {
                return Err(Cause::malformed(format!(
                    "{name} has {} bytes, and the limit is {MAX_PICKLE}",
                    member.size
                )));
            }
            Some(member) => member.reader(file)?.read_to_end(&mut bytes)?,
            None => 0,
        };
        Ok(bytes)
    };
    let bytes = read("data.pkl")?;
    let pickle = Pickle::parse(&bytes, MAX_OPCODES).map_err(unreadable)?;
    let is_big_endian = read("byteorder")? == b"big";
    Reader { path, pickle, members, is_big_endian }.tensors(bytes.len())
}

fn unreadable(error: proftool_pickle::Error) -> Cause {
    Cause::malformed(match error.fault {
        Fault::TooLong(limit) => format!("data.pkl has more than the limit of {limit} opcodes"),
        Fault::Opcode(opcode) | Fault::CutShort(Some(opcode)) => {
            format!(
                "data.pkl, byte {}: opcode {opcode:#04x} is damaged, or not one that tensors use",
                error.position
            )
        }
        _ => format!("data.pkl, {error}"),
    })
}

impl Reader<'_> {
    /// Looks at no more than `budget` objects: containers can hold themselves, or each other many times over.
    fn tensors(&self, mut budget: usize) -> Result<Members, Cause> {
        let too_much =
            || Cause::malformed("data.pkl holds itself, or its containers are too many or too deep");
        let (mut tensors, mut room) = (Vec::new(), MAX_NAMES_BYTES);
        let mut pending = vec![(self.pickle.root(), String::new(), 0)];
        // Settings often refer back to their parents.
        let mut seen_objects = FxHashSet::default();
        while let Some((id, name, depth)) = pending.pop() {
            if depth > MAX_NESTING || name.len() > MAX_NAME {
                return Err(too_much());
            }
            let in_member = |cause: Cause| cause.in_member(self.path, &name);
            match content(&self.pickle, id) {
                Content::Nothing => {}
                Content::Tensor(arguments) => tensors.push(self.tensor(&name, arguments).map_err(in_member)),
                Content::Array(parts) => {
                    let array = arrays::read(&self.pickle, parts, self.path, &name);
                    let bytes = array.as_ref().map_or(0, |array| array.span() as usize);
                    room = room.checked_sub(bytes).ok_or_else(too_much)?;
                    tensors.push(array.map_err(in_member));
                }
                Content::Refused(reason) => tensors.push(Err(in_member(Cause::Malformed(reason)))),
                Content::Wrapped(inner) => pending.push((inner, name, depth + 1)),
                Content::Object { .. } if !seen_objects.insert(id) => {}
                Content::Object { arguments, state } => {
                    pending.extend(
                        state.into_iter().chain([arguments]).map(|part| (part, name.clone(), depth + 1)),
                    );
                }
                Content::Items { values, has_keys } => {
                    budget = budget.checked_sub(values.len()).ok_or_else(too_much)?;
                    for (index, item) in values.chunks_exact(1 + usize::from(has_keys)).enumerate().rev() {
                        let value = item[item.len() - 1];
                        if !matches!(content(&self.pickle, value), Content::Nothing) {
                            let key = if has_keys { self.key(item[0]) } else { index.to_string() };
                            let name = dotted(&name, if MODULE_PARTS.contains(&&*key) { "" } else { &key });
                            room = room.checked_sub(ENTRY_BYTES + name.len()).ok_or_else(too_much)?;
                            pending.push((value, name, depth + 1));
                        }
                    }
                }
            }
        }
        Ok(tensors)
    }

    fn describe(&self, arguments: &[Id]) -> Option<Description> {
        let pickle = &self.pickle;
        let &[storage, first, shape, strides, ref rest @ ..] = arguments else { return None };
        let Value::Persistent(storage) = pickle[storage] else { return None };
        let &[_, class, key, ..] = pickle.sequence(storage)? else { return None };
        // Newer types have no storage class, and follow `requires_grad` and the hooks instead.
        let dtype = rest.get(2).and_then(|&dtype| pickle.global(dtype)).or_else(|| pickle.global(class))?;
        let (first, shape, strides) = (self.integer(first)?, self.integers(shape)?, self.integers(strides)?);
        (shape.len() == strides.len()).then(|| Description {
            dtype,
            key: self.key(key),
            first,
            shape,
            strides,
        })
    }

    fn tensor(&self, name: &str, arguments: &[Id]) -> Result<Tensor, Cause> {
        let Description { dtype, key, first, shape, strides } = self
            .describe(arguments)
            .ok_or_else(|| Cause::malformed("data.pkl does not describe a tensor"))?;
        // The dict after the hooks says that the values are the negatives or conjugates of those stored.
        let is_flags = |&id: &Id| self.pickle.entries(id).is_some_and(|flags| !flags.is_empty());
        if arguments.iter().skip(6).take(2).any(is_flags) {
            return Err(Cause::malformed("a lazy view; save it after resolve_conj() and resolve_neg()"));
        }
        let is_in_pairs = dtype == "torch.float4_e2m1fn_x2";
        let dtype = if is_in_pairs { Dtype::UInt8 } else { element_type(&dtype)? };
        let size = dtype.size() as u64;
        let member = self
            .members
            .get(&*format!("data/{key}"))
            .ok_or_else(|| Cause::malformed(format!("the archive has no data/{key}")))?;
        let count = checked_count(&shape, size)?;
        let steps = shape
            .iter()
            .zip(&strides)
            .map(|(length, stride)| length.saturating_sub(1).saturating_mul(*stride));
        let span = if count == 0 { 0 } else { steps.fold(first, u64::saturating_add).saturating_add(1) };
        require(member.size, 0, span.saturating_mul(size))?;
        let (storage, start) =
            if member.is_deflated { (Storage::Zip(*member), 0) } else { (Storage::File, member.start) };
        let packed = Tensor::packed(self.path, name, dtype, shape, storage, start + first.min(span) * size);
        let strides = strides.iter().map(|stride| stride.saturating_mul(size)).collect();
        let tensor = Tensor { is_big_endian: self.is_big_endian, ..packed }.with_strides(strides);
        if !is_in_pairs {
            return Ok(tensor);
        }
        let mut shape = tensor.shape.clone();
        let last_axis = shape.pop().unwrap_or(1);
        shape.push(2 * last_axis);
        checked_count(&shape, Dtype::Float4E2M1.bits())?;
        Ok(tensor.unpacked(Dtype::Float4E2M1, shape))
    }

    fn key(&self, id: Id) -> String {
        match self.pickle[id] {
            Value::Text(text) => text.chars().take(MAX_NAME).collect(),
            Value::InvalidText(bytes) => String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_NAME)]).into(),
            _ => self.pickle.integer(id).map_or("?".into(), |number| number.to_string()),
        }
    }

    fn integer(&self, id: Id) -> Option<u64> {
        self.pickle.integer(id)?.try_into().ok()
    }

    fn integers(&self, id: Id) -> Option<Vec<u64>> {
        let items = self.pickle.sequence(id).filter(|items| items.len() <= MAX_AXES)?;
        items.iter().map(|&item| self.integer(item)).collect()
    }
}

fn element_type(name: &str) -> Result<Dtype, Cause> {
    Ok(match name.trim_start_matches("torch.").trim_end_matches("Storage") {
        "Float" => Dtype::Float32,
        "Double" => Dtype::Float64,
        "Half" => Dtype::Float16,
        "Long" => Dtype::Int64,
        "Int" => Dtype::Int32,
        "Short" => Dtype::Int16,
        "Char" => Dtype::Int8,
        "Byte" => Dtype::UInt8,
        "ComplexFloat" => Dtype::Complex64,
        "ComplexDouble" => Dtype::Complex128,
        other => other.parse().map_err(Cause::malformed)?,
    })
}
