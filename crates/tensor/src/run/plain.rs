//! Files, archives and folders of named tensors.

use std::cmp::Ordering;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::walk::Folder;
use super::{Found, Operator, Options, Slot, Step, Value};
use crate::read::{Members, distributed};
use crate::{Error, Problem};

/// A file in a folder that belongs to no dump, by its name from the root.
pub(super) type Loose = (String, Arc<Path>);

/// What PyTorch's wrappers add to the names of the modules inside them.
const WRAPPERS: [&str; 3] = ["_orig_mod.", "_fsdp_wrapped_module.", "_checkpoint_wrapped_module."];

pub(super) fn read_file(path: &Path, options: &Options, found: &mut Found) -> Result<(), Error> {
    let mut members = crate::read::open(&path.into(), &options.dtypes)?;
    if let [Err(_)] = members[..] {
        return members.swap_remove(0).map(drop);
    }
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let operators = named(members, "", &file_name)
        .filter_map(|member| member.map_err(|problem| found.problems.push(problem)).ok());
    let operators = operators.collect();
    found.steps.push(Step { operators, is_unordered: true, ..Step::default() });
    Ok(())
}

pub(super) fn read_folder(mut files: Vec<Loose>, folders: &[&Folder], options: &Options, found: &mut Found) {
    files.par_sort_unstable_by(|left, right| natural_order(&left.0, &right.0));
    let opened = files.par_iter().flat_map_iter(|(name, path)| match name.strip_suffix(".npy") {
        // Left unopened, so that a small file is opened once.
        Some(stem) => vec![Ok(operator(name, "", stem, Value::File(Arc::clone(path))))],
        None => listed(crate::read::open(path, &options.dtypes), name),
    });
    let mut all: Vec<_> = opened.collect();
    let has_shards = |folder: &&&Folder| {
        folder.files.iter().any(|name| distributed::is_shards_file(&name.to_string_lossy()))
    };
    for folder in folders.iter().filter(has_shards) {
        all.extend(listed(distributed::open(&folder.path), &folder.label(0)));
    }
    let mut operators: Vec<_> = all
        .into_iter()
        .filter_map(|member| member.map_err(|problem| found.problems.push(problem)).ok())
        .collect();
    let is_unordered = !drop_running_numbers(&mut operators);
    found.steps.push(Step { operators, is_unordered, ..Step::default() });
}

fn listed(opened: Result<Members, Error>, name: &str) -> Vec<Result<Operator, Problem>> {
    opened.map_or_else(|error| vec![Err((&error).into())], |members| named(members, name, name).collect())
}

/// Lets `12_mlp` pair up with `11_mlp`, and tells whether the files are numbered so. Numbers that repeat, or that
/// are all that tells the files apart, are part of the names.
fn drop_running_numbers(operators: &mut [Operator]) -> bool {
    fn split(kind: &str) -> Option<[&str; 3]> {
        let (folder, file) = kind.split_at(kind.rfind('/').map_or(0, |slash| slash + 1));
        let (number, name) = file.split_once(['_', '-', '.', ' '])?;
        number.parse::<u64>().is_ok().then_some([folder, number, name])
    }
    let files = operators
        .iter()
        .enumerate()
        .filter(|(_, operator)| operator.scope.is_empty() && operator.name.len() > operator.kind.len());
    let numbered: Vec<_> = files.filter_map(|(at, operator)| Some((at, split(&operator.kind)?))).collect();
    let numbers: FxHashSet<_> = numbered.iter().map(|(_, [folder, number, _])| (folder, number)).collect();
    if numbers.len() < numbered.len() || numbered.windows(2).all(|pair| pair[0].1[2] == pair[1].1[2]) {
        return false;
    }
    let kinds: Vec<_> =
        numbered.into_iter().map(|(at, [folder, _, name])| (at, [folder, name].concat())).collect();
    kinds.into_iter().for_each(|(at, kind)| operators[at].kind = kind);
    true
}

/// Whether the writer sorted the names, in each type apart as safetensors does. Such an order says nothing.
fn is_alphabetical(members: &Members) -> bool {
    let tensors = Vec::from_iter(members.iter().flatten());
    let mut types = FxHashSet::default();
    tensors.is_sorted_by_key(|tensor| &tensor.member)
        || tensors
            .chunk_by(|left, right| left.dtype == right.dtype)
            .all(|alike| types.insert(alike[0].dtype) && alike.is_sorted_by_key(|tensor| &tensor.member))
            && types.len() < tensors.len()
}

/// `prefix` goes before the names of members. A tensor without a name takes the file's.
fn named<'a>(
    mut members: Members,
    prefix: &'a str,
    file_name: &'a str,
) -> impl Iterator<Item = Result<Operator, Problem>> + 'a {
    if is_alphabetical(&members) {
        members.sort_by(|left, right| match (left, right) {
            (Ok(left), Ok(right)) => natural_order(&left.member, &right.member),
            _ => left.is_ok().cmp(&right.is_ok()),
        });
    }
    let stem = |name: &'a str| name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    members.into_iter().map(move |member| {
        let tensor = member.map_err(|error| Problem::from(&error))?;
        let member = tensor.member.clone();
        let value = Value::Tensor(tensor.into());
        Ok(match (prefix, &*member) {
            (_, "") => operator(file_name, "", stem(file_name), value),
            ("", _) => operator(&member, "", &member, value),
            _ => operator(&format!("{prefix}:{member}"), stem(prefix), &member, value),
        })
    })
}

fn operator(name: &str, scope: &str, kind: &str, value: Value) -> Operator {
    let slots = vec![Slot { name: Arc::default(), feed: None, value }];
    let kind = WRAPPERS.iter().fold(kind.into(), |kind: String, wrapper| match kind.contains(wrapper) {
        true => kind.replace(wrapper, ""),
        false => kind,
    });
    Operator { name: name.into(), scope: scope.into(), kind, slots, ..Operator::default() }
}

/// Orders names with the numbers in them by value, so that `layer2` comes before `layer10`.
fn natural_order(left: &str, right: &str) -> Ordering {
    fn pieces(name: &[u8]) -> impl Iterator<Item = (u8, usize, &[u8])> {
        name.chunk_by(|left, right| left.is_ascii_digit() && right.is_ascii_digit()).map(|piece| {
            let digits = &piece[piece.iter().take_while(|&&byte| byte == b'0').count()..];
            if piece[0].is_ascii_digit() { (b'0', digits.len(), digits) } else { (piece[0], 0, piece) }
        })
    }
    let common = left.bytes().zip(right.bytes()).take_while(|(left, right)| left == right).count();
    let start = left.as_bytes()[..common].iter().rposition(|byte| !byte.is_ascii_digit()).unwrap_or(0);
    pieces(&left.as_bytes()[start..]).cmp(pieces(&right.as_bytes()[start..])).then_with(|| left.cmp(right))
}
