//! The manual is true: its commands run and print what it shows, and its links lead somewhere.

mod commands;
mod examples;

use std::fs;
use std::path::{Path, PathBuf};

use proftool_tests::{command, run};

use commands::commands_in;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Each with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let files = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = files.filter(|file| file.extension().is_some_and(|ending| ending == "md"));
    let with_text = |page: PathBuf| (page.clone(), fs::read_to_string(page).unwrap());
    pages.chain([root().join("README.md")]).map(with_text).collect()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn every_command_runs_and_prints_what_is_shown() {
    let examples = examples::make();
    let (mut count, mut failures) = (0, Vec::new());
    for (page, text) in pages() {
        let folder = proftool_tests::scratch_copy(examples.path());
        for shown in commands_in(&text) {
            let mut launched = command(&[]);
            launched
                .args(&shown.arguments)
                .current_dir(&folder)
                .envs([("SLURM_PROCID", "0"), ("SLURM_NTASKS", "1")]);
            let result = run(&mut launched);
            let printed = squeezed(&result.stdout);
            let unprinted = shown.output.iter().find(|line| !printed.contains(&squeezed(line)));
            // A negative verdict is a result too.
            if !matches!(result.status, Some(0 | 1)) || unprinted.is_some() {
                let (page, arguments) = (page.display(), shown.arguments.join(" "));
                failures
                    .push(format!("{page}: {arguments}: {unprinted:?}\n{}{}", result.stdout, result.stderr));
            }
            count += 1;
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(count >= 30, "only {count} commands were found");
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let slug = |heading: &str| {
        heading
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let mut broken = Vec::new();
    for (page, text) in pages() {
        let targets = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for target in targets.filter(|target| !target.contains("://")) {
            let (name, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if name.is_empty() { page.clone() } else { page.with_file_name(name) };
            let has_heading = |text: String| {
                text.lines()
                    .filter(|line| line.starts_with('#'))
                    .any(|line| slug(line.trim_start_matches(['#', ' '])) == anchor)
            };
            if !file.exists() || !anchor.is_empty() && !fs::read_to_string(&file).is_ok_and(has_heading) {
                broken.push(format!("{}: {target}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn every_kind_of_finding_has_a_row_on_its_page() {
    let [source, page] = ["crates/analysis/src/findings/mod.rs", "docs/findings.md"]
        .map(|file| fs::read_to_string(root().join(file)).unwrap());
    let names = Vec::from_iter(source.split("=> \"").skip(1).filter_map(|rest| rest.split('"').next()));
    assert!(names.contains(&"late_rank") && names.contains(&"small_launches"));
    assert_eq!(
        Vec::from_iter(names.into_iter().filter(|name| !page.contains(&format!("\n| `{name}` |")))),
        [""; 0]
    );
}
