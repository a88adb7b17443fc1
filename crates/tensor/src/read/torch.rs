//! `.pt` files: a tensor, or dicts and lists of them, as `torch.save` writes them.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::pickle::{self, Id, Object};
use super::{MAX_AXES, Members, checked_count, require};
use crate::tensor::{Storage, ZipMember};
use crate::{Cause, Dtype, Tensor};

const MAX_PICKLE: u64 = 16 << 20;
const MAX_NESTING: usize = 32;
const MAX_NAME: usize = 1024;
/// A view can repeat its elements without limit, and each repeat takes time to read.
const MAX_REPEATED_ELEMENTS: u64 = 1 << 32;

struct Reader<'a> {
    path: &'a Arc<Path>,
    objects: Vec<Object>,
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
    let members: FxHashMap<_, _> = inside.collect();
    let content = |name: &str| -> Result<Vec<u8>, Cause> {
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
    let bytes = content("data.pkl")?;
    let pickle = pickle::parse(&bytes)?;
    let is_big_endian = content("byteorder")? == b"big";
    Reader { path, objects: pickle.objects, members, is_big_endian }.tensors(pickle.root, bytes.len())
}

impl Reader<'_> {
    /// Walks at most `budget` objects: containers can hold themselves, or each other many times over.
    fn tensors(&self, root: Id, mut budget: usize) -> Result<Members, Cause> {
        let mut tensors = Vec::new();
        let mut pending = vec![(root, String::new(), 0)];
        while let Some((id, name, depth)) = pending.pop() {
            let children: Vec<(Id, String)> = match &self.objects[id] {
                Object::Sequence(items) => {
                    items.iter().enumerate().map(|(index, &item)| (item, index.to_string())).collect()
                }
                Object::Dict(items) => {
                    items.chunks_exact(2).map(|pair| (pair[1], self.key(pair[0]))).collect()
                }
                &Object::Call { function, arguments } => {
                    match (self.global(function), self.sequence(arguments)) {
                        (Some("torch._utils._rebuild_parameter"), Some(&[tensor, ..])) => {
                            vec![(tensor, String::new())]
                        }
                        (
                            Some("torch._utils._rebuild_tensor_v2" | "torch._utils._rebuild_tensor_v3"),
                            Some(arguments),
                        ) => {
                            tensors.push(
                                self.tensor(&name, arguments)
                                    .map_err(|cause| cause.in_member(self.path, &name)),
                            );
                            continue;
                        }
                        (function, _) => {
                            let function =
                                function.filter(|name| name.len() <= MAX_NAME).unwrap_or("a function");
                            let cause = Cause::malformed(format!(
                                "the pickle calls {function}, which is refused: only dense tensors are read"
                            ));
                            tensors.push(Err(cause.in_member(self.path, &name)));
                            continue;
                        }
                    }
                }
                _ => continue,
            };
            budget =
                (budget.checked_sub(children.len()).filter(|_| depth < MAX_NESTING && name.len() < MAX_NAME))
                    .ok_or_else(|| Cause::malformed("data.pkl nests too deeply, or holds itself"))?;
            let join = |key: &str| {
                [name.as_str(), key].join(if name.is_empty() || key.is_empty() { "" } else { "." })
            };
            pending.extend(children.into_iter().rev().map(|(child, key)| (child, join(&key), depth + 1)));
        }
        Ok(tensors)
    }

    fn tensor(&self, name: &str, arguments: &[Id]) -> Result<Tensor, Cause> {
        let described = || {
            let &[storage, first, shape, strides, ref rest @ ..] = arguments else { return None };
            let Object::Persistent(storage) = self.objects[storage] else { return None };
            let &[_, class, key, ..] = self.sequence(storage)? else { return None };
            // Newer types have no storage class, and follow `requires_grad` and the hooks instead.
            let dtype = rest.get(2).and_then(|&dtype| self.global(dtype)).or(self.global(class))?;
            let (shape, strides) = (self.integers(shape)?, self.integers(strides)?);
            (shape.len() == strides.len()).then_some((
                dtype,
                self.key(key),
                self.integer(first)?,
                shape,
                strides,
            ))
        };
        let (dtype, key, first, shape, strides) =
            described().ok_or_else(|| Cause::malformed("data.pkl does not describe a tensor"))?;
        let dtype = element_type(dtype)?;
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
        if count > span.max(MAX_REPEATED_ELEMENTS) {
            return Err(Cause::malformed(format!("the shape {shape:?} is a view of only {span} elements")));
        }
        let (storage, start) =
            if member.is_deflated { (Storage::Zip(*member), 0) } else { (Storage::File, member.start) };
        let packed = Tensor::packed(self.path, name, dtype, shape, storage, start + first.min(span) * size);
        let strides = strides.iter().map(|stride| stride.saturating_mul(size)).collect();
        Ok(Tensor { is_big_endian: self.is_big_endian, ..packed }.with_strides(strides))
    }

    fn key(&self, id: Id) -> String {
        match &self.objects[id] {
            Object::Text(text) => text.chars().take(MAX_NAME).collect(),
            Object::Integer(number) => number.to_string(),
            _ => "?".into(),
        }
    }

    fn global(&self, id: Id) -> Option<&str> {
        if let Object::Global(name) = &self.objects[id] { Some(name) } else { None }
    }

    fn sequence(&self, id: Id) -> Option<&[Id]> {
        if let Object::Sequence(items) = &self.objects[id] { Some(items) } else { None }
    }

    fn integer(&self, id: Id) -> Option<u64> {
        if let Object::Integer(number) = self.objects[id] { number.try_into().ok() } else { None }
    }

    fn integers(&self, id: Id) -> Option<Vec<u64>> {
        self.sequence(id)
            .filter(|items| items.len() <= MAX_AXES)?
            .iter()
            .map(|&item| self.integer(item))
            .collect()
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
