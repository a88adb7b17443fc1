//! PyTorch's distributed checkpoints. `.metadata` says where each shard of each tensor is, and a shard is a
//! `.pt` file somewhere inside a `.distcp` file.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use proftool_pickle::{Id, Pickle, Value};
use rayon::prelude::*;

use super::{MAX_AXES, MAX_NAME, Members, archive, check_expansion, checked_count, dotted, require};
use crate::tensor::{Shard, Storage};
use crate::{Cause, Error, Tensor};

const INDEX_FILE: &str = ".metadata";
const SHARDS_ENDING: &str = ".distcp";
/// A shard takes about 40 opcodes and 150 bytes of the index, so these allow about a million.
const MAX_INDEX: u64 = 256 << 20;
const MAX_OPCODES: u32 = 48 << 20;

/// One entry of the saved `state_dict`.
struct Entry<'a> {
    /// `None` for a value that is no tensor, though it may hold some.
    shape: Option<Vec<u64>>,
    shards: Vec<Stored<'a>>,
}

struct Stored<'a> {
    corner: Vec<u64>,
    file: &'a str,
    start: u64,
    length: u64,
}

/// Whether a file of this name makes its folder a distributed checkpoint.
pub(crate) fn is_shards_file(name: &str) -> bool {
    name.ends_with(SHARDS_ENDING)
}

/// The whole tensors of the checkpoint in `folder`, however they were shared out.
pub(crate) fn open(folder: &Path) -> Result<Members, Error> {
    let index: Arc<Path> = folder.join(INDEX_FILE).into();
    let read = || {
        let mut bytes = Vec::new();
        proftool_input::file(&index)?.take(MAX_INDEX).read_to_end(&mut bytes)?;
        let pickle = Pickle::parse(&bytes, MAX_OPCODES).map_err(Cause::malformed)?;
        let entries =
            entries(&pickle).ok_or_else(|| Cause::malformed("not the index of a distributed checkpoint"))?;
        let entries = Vec::from_iter(entries);
        let members: Members =
            entries.par_iter().flat_map_iter(|(name, entry)| entry.open(&index, name)).collect();
        let stored = folder.read_dir()?.flatten().filter_map(|file| Some(file.path().metadata().ok()?.len()));
        check_expansion(&members, stored.sum())?;
        Ok(members)
    };
    read().map_err(|cause: Cause| cause.at(&index))
}

fn entries<'a>(pickle: &Pickle<'a>) -> Option<IndexMap<&'a str, Entry<'a>>> {
    let field = |object: Id, name: &str| match pickle[object] {
        Value::Call { state, .. } => pickle.get(state?, name),
        _ => None,
    };
    let number = |id: Id| u64::try_from(pickle.integer(id)?).ok();
    let size = |id: Id| -> Option<Vec<u64>> {
        let Value::Call { arguments, .. } = pickle[id] else { return None };
        let lengths =
            pickle.sequence(*pickle.sequence(arguments)?.first()?).filter(|it| it.len() <= MAX_AXES)?;
        lengths.iter().map(|&length| number(length)).collect()
    };
    let name = |id: Id| pickle.text(id).filter(|name| name.len() <= MAX_NAME);
    let mut entries = IndexMap::new();
    for &[key, about] in pickle.entries(field(pickle.root(), "state_dict_metadata")?)? {
        entries.insert(name(key)?, Entry { shape: field(about, "size").and_then(size), shards: Vec::new() });
    }
    for &[shard, place] in pickle.entries(field(pickle.root(), "storage_data")?)? {
        entries.get_mut(name(field(shard, "fqn")?)?)?.shards.push(Stored {
            corner: field(shard, "offset").and_then(size).unwrap_or_default(),
            file: name(field(place, "relative_path")?)?,
            start: number(field(place, "offset")?)?,
            length: number(field(place, "length")?)?,
        });
    }
    Some(entries)
}

impl Entry<'_> {
    fn open(&self, index: &Arc<Path>, name: &str) -> Members {
        let opened: Result<Vec<_>, _> = self.shards.iter().map(|shard| shard.open(index, name)).collect();
        match (opened, &self.shape) {
            (Err(error), _) => vec![Err(error)],
            (Ok(opened), None) => opened.into_iter().flatten().collect(),
            (Ok(opened), Some(shape)) => {
                let tensors: Result<Vec<_>, _> = opened.into_iter().flatten().collect();
                vec![tensors.and_then(|tensors| {
                    self.join(tensors, shape).map_err(|cause| cause.in_member(index, name))
                })]
            }
        }
    }

    fn join(&self, tensors: Vec<Tensor>, shape: &[u64]) -> Result<Tensor, Cause> {
        let misfit = || Cause::malformed(format!("its shards do not make up the shape {shape:?}"));
        let first =
            tensors.first().filter(|_| tensors.len() == self.shards.len()).ok_or_else(misfit)?.clone();
        if tensors.len() == 1 && (first.shape == shape || first.dtype.bits() < 8) {
            return Ok(first);
        }
        let corners = self.shards.iter().map(|shard| shard.corner.clone());
        let shards = corners.zip(tensors).map(|(corner, tensor)| Shard { corner, tensor });
        let shards: Arc<[Shard]> = shards.filter(|shard| shard.tensor.count() > 0).collect();
        let fits = |Shard { corner, tensor }: &Shard| {
            (tensor.dtype, corner.len(), tensor.shape.len()) == (first.dtype, shape.len(), shape.len())
                && (0..shape.len()).all(|axis| corner[axis].saturating_add(tensor.shape[axis]) <= shape[axis])
        };
        let count = shards.iter().map(|shard| shard.tensor.count()).fold(0, u64::saturating_add);
        if !shards.iter().all(fits) || count != checked_count(shape, first.dtype.size() as u64)? {
            return Err(misfit());
        }
        Ok(Tensor::packed(&first.path, &first.member, first.dtype, shape.into(), Storage::Shards(shards), 0))
    }
}

impl Stored<'_> {
    fn open(&self, index: &Path, name: &str) -> Result<Members, Error> {
        // Only the last part of the name is used, so that the index cannot point outside the checkpoint.
        let path: Arc<Path> =
            index.with_file_name(Path::new(self.file).file_name().unwrap_or_default()).into();
        let read = || {
            let file = proftool_input::file(&path)?;
            require(file.metadata()?.len(), self.start, self.length)?;
            archive::open(&path, file, self.start..self.start + self.length, &[])
        };
        let named = |member: Result<Tensor, Error>| match member {
            Ok(tensor) => Ok(Tensor { member: dotted(name, &tensor.member), ..tensor }),
            Err(error) => Err(error.cause.in_member(&path, &dotted(name, &error.member.unwrap_or_default()))),
        };
        Ok(read().map_err(|cause| cause.in_member(&path, name))?.into_iter().map(named).collect())
    }
}
