//! Every dependency must be usable under a permissive licence.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use spdx::{Expression, ParseMode};

use crate::{cargo, output};

const PERMISSIVE: &[&str] = &[
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "CC0-1.0",
    "ISC",
    "MIT",
    "NCSA",
    "Unicode-3.0",
    "Zlib",
];

pub(crate) fn check() -> Result<()> {
    let tree = output(&mut cargo(
        "tree --workspace --locked --all-features --edges normal,build --prefix none --format {l}|{p}",
    ))?;
    let packages = BTreeSet::from_iter(tree.lines().filter_map(|line| line.split_once('|')));
    ensure!(!packages.is_empty(), "`cargo tree` listed no package");
    let refused: Vec<_> = packages.iter().filter(|(licence, _)| !is_permissive(licence)).collect();
    ensure!(refused.is_empty(), "these are under no permissive licence: {refused:?}");
    println!("{} packages have permissive licences", packages.len());
    Ok(())
}

fn is_permissive(licence: &str) -> bool {
    Expression::parse_mode(licence, ParseMode::LAX).is_ok_and(|expression| {
        expression.evaluate(|needed| needed.license.id().is_some_and(|id| PERMISSIVE.contains(&id.name)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_permissive_choice_is_enough_and_every_condition_counts() {
        let licences = ["MIT OR GPL-2.0", "MIT/Apache-2.0", "MIT AND CDDL-1.0", "GPL-3.0", ""];
        assert_eq!(licences.map(is_permissive), [true, true, false, false, false]);
    }
}
