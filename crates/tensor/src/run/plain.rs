//! Files, archives and folders of named tensors.

use std::cmp::Ordering;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Found, Operator, Options, Slot, Step, Value};
use crate::{Error, Problem};

/// A file in a folder that belongs to no dump, by its name from the root.
pub(super) type Loose = (String, Arc<Path>);

pub(super) fn read_file(path: &Path, options: &Options, found: &mut Found) -> Result<(), Error> {
    let mut members = crate::read::open(&path.into(), &options.dtypes)?;
    if let [Err(_)] = members[..] {
        return members.swap_remove(0).map(drop);
    }
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let operators = named(members, "", &file_name)
        .filter_map(|member| member.map_err(|problem| found.problems.push(problem)).ok());
    let operators = operators.collect();
    found.steps.push(Step { operators, ..Step::default() });
    Ok(())
}

pub(super) fn read_folder(mut files: Vec<Loose>, options: &Options, found: &mut Found) {
    files.par_sort_unstable_by(|left, right| natural_order(&left.0, &right.0));
    let listed = files.par_iter().flat_map_iter(|(name, path)| match name.strip_suffix(".npy") {
        // Left unopened, so that a small file is opened once.
        Some(stem) => vec![Ok(operator(name, "", stem, Value::File(Arc::clone(path))))],
        None => match crate::read::open(path, &options.dtypes) {
            Ok(members) => named(members, name, name).collect(),
            Err(error) => vec![Err((&error).into())],
        },
    });
    let listed: Vec<_> = listed.collect();
    let operators = listed
        .into_iter()
        .filter_map(|member| member.map_err(|problem| found.problems.push(problem)).ok())
        .collect();
    found.steps.push(Step { operators, ..Step::default() });
}

/// `prefix` goes before the names of members. A tensor without a name takes the file's.
fn named<'a>(
    mut members: crate::read::Members,
    prefix: &'a str,
    file_name: &'a str,
) -> impl Iterator<Item = Result<Operator, Problem>> + 'a {
    members.sort_by(|left, right| match (left, right) {
        (Ok(left), Ok(right)) => natural_order(&left.member, &right.member),
        _ => left.is_ok().cmp(&right.is_ok()),
    });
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
    Operator { name: name.into(), scope: scope.into(), kind: kind.into(), slots, ..Operator::default() }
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
