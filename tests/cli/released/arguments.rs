//! The command lines that a binary accepts: one for each command, spelling of a flag and listed value.
//!
//! They are found in its help, but checked by running them, so a later release may hide a flag.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use proftool_tests::{Run, run};

/// The values that the help does not list.
const UNLISTED: &[&str] = &[
    "ascend aicpu --layout aligned",
    "ascend aicpu --layout spaced",
    "ascend job --layout aligned",
    "ascend job --layout spaced",
    "convert --to chrome",
    "convert --to flamegraph",
    "convert --to pftrace",
];

/// Each form of the value that the help gives this name.
fn examples(value_name: &str) -> &'static [&'static str] {
    match value_name {
        "<RANKS>" | "<ITERATIONS>" => &["0,4-7"],
        "<ID>" => &["0,1"],
        "<TIME>" => &["10ns", "30us", "200ms", "1.5s", "2min", "1h"],
        "<SIZE>" => &["512M", "2GiB"],
        "<I/N|auto>" => &["0/2", "auto"],
        "<NAME=VALUE>" => &["A::B=1"],
        "<TYPE>" => &["bfloat16", "float16", "float8_e4m3fn,float8_e5m2"],
        "<X>" => &["1e-3"],
        "<MIN> <MAX>" => &["1 2"],
        "" => &[""],
        _ => &["1"],
    }
}

/// The arguments before `--help` are parsed and their values checked, but the command does not run.
fn help(binary: &Path, line: &str) -> Run {
    let mut command = Command::new(binary);
    command.args(line.split_whitespace()).arg("--help");
    run(command.envs([("COLUMNS", "1000"), ("SLURM_PROCID", "0"), ("SLURM_NTASKS", "1")]))
}

pub(super) fn is_accepted(binary: &Path, line: &str) -> bool {
    help(binary, line).status == Some(0)
}

pub(super) fn listing(binary: &Path) -> String {
    let mut lines = BTreeSet::from_iter(UNLISTED.iter().map(|line| line.to_string()));
    add_command(binary, "", &mut lines);
    for line in &lines {
        assert!(is_accepted(binary, line), "`{line}` is refused; give its value an example");
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn add_command(binary: &Path, command: &str, lines: &mut BTreeSet<String>) {
    let text = help(binary, command).success();
    let with = |rest: &str| format!("{command} {rest}").trim().to_owned();
    let (_, usage) = text.split_once("Usage: ").unwrap();
    let (mut heading, mut entries) = ("", Vec::<String>::new());
    for line in usage.lines().skip(1) {
        let indent = line.len() - line.trim_start().len();
        match (indent, line.split_whitespace().next()) {
            (_, None) => {}
            (0, _) => heading = line,
            (_, Some("help")) if heading == "Commands:" => {}
            (_, Some(name)) if heading == "Commands:" => add_command(binary, &with(name), lines),
            (2 | 6, _) => entries.push(line.trim().into()),
            _ => *entries.last_mut().unwrap() += &format!("\n{line}"),
        }
    }
    let mut operands = String::new();
    for entry in entries.iter().map(|entry| Entry::parse(entry)) {
        if entry.spellings.is_empty() {
            lines.extend(entry.values.iter().map(|value| with(&format!("{operands}{value}"))));
            operands += &format!("{} ", entry.values[0]);
        }
        for spelling in &entry.spellings {
            lines.extend(entry.values.iter().map(|value| with(&format!("{spelling} {value}"))));
        }
    }
}

/// A flag or an operand in the help.
struct Entry<'a> {
    /// The short and long forms and the aliases. An operand has none.
    spellings: Vec<&'a str>,
    values: Vec<&'a str>,
}

impl<'a> Entry<'a> {
    fn parse(text: &'a str) -> Self {
        let head = text.lines().next().unwrap().split("  ").next().unwrap();
        let (names, value_name) = head.split_at(head.find(['<', '[']).unwrap_or(head.len()));
        let bracketed = |label: &str| {
            let list = text.split_once(label).map(|(_, rest)| rest.split(']').next().unwrap());
            list.into_iter().flat_map(|list| list.split(',').map(str::trim))
        };
        let names = names.split([',', ' ']).filter(|name| !name.is_empty());
        let spellings = names.chain(bracketed("[alias:")).chain(bracketed("[aliases:")).collect();
        let described = text.lines().filter_map(|line| line.trim().strip_prefix("- ")?.split(':').next());
        let mut values: Vec<_> = described.chain(bracketed("[possible values:")).collect();
        if values.is_empty() {
            values = if value_name.ends_with("...") { vec!["1 2"] } else { examples(value_name).into() };
        }
        Self { spellings, values }
    }
}

#[test]
fn an_unknown_command_flag_value_or_operand_is_noticed() {
    for line in ["tensor absent", "info --absent", "info -Z", "info --format absent", "stack show 1 2 3"] {
        assert!(!is_accepted(proftool_tests::binary(), line), "{line}");
    }
}
