//! `proftool tensor check`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use proftool_tensor::Stats;
use serde::Serialize;

use super::Shared;
use super::json::{self, FindingJson, PLACE_COLUMNS, ProblemJson, TENSOR_COLUMNS, TensorJson};
use super::words::{self, Fault};
use crate::cli::print::Format;
use crate::cli::progress;
use crate::output::{units, write_json};

#[derive(Args)]
pub(crate) struct Arguments {
    /// A dump, a folder of tensors, or a tensor file
    path: PathBuf,

    #[command(flatten)]
    shared: Shared,
}

#[derive(Serialize)]
struct Json<'a> {
    layout: &'static str,
    checked: usize,
    with_inf: usize,
    with_nan: usize,
    first_inf: Option<FindingJson<'a, TensorJson<'a>>>,
    first_nan: Option<FindingJson<'a, TensorJson<'a>>>,
    problems: Vec<ProblemJson<'a>>,
}

pub(super) fn run(Arguments { path, shared }: &Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    shared.threads.apply()?;
    let run = shared.open(path)?;
    let survey = progress::show("checking", |report| run.survey(report))?;
    super::warn(&survey.problems);
    let tensors = &survey.tensors;
    let [with_inf, with_nan] = [Stats::has_inf, Stats::has_nan]
        .map(|has| tensors.iter().filter(|tensor| has(&tensor.summary.stats)).count());
    let findings = [(Fault::Inf, survey.first_inf.as_ref()), (Fault::Nan, survey.first_nan.as_ref())];
    let tensor_json = |row: usize| TensorJson::new(&tensors[row].place, &tensors[row].summary);
    match shared.format {
        Format::Csv => {
            let bad = (0..tensors.len())
                .filter(|&row| tensors[row].summary.stats.has_nan() || tensors[row].summary.stats.has_inf());
            json::write_csv(out, &[PLACE_COLUMNS, TENSOR_COLUMNS], bad.map(tensor_json))?;
        }
        Format::Json => {
            let [first_inf, first_nan] = findings.map(|(fault, finding)| {
                finding.map(|finding| FindingJson::new(finding, tensor_json(finding.row), fault))
            });
            let (layout, problems) = (run.layout().name(), json::problems(&survey.problems));
            write_json(
                out,
                &Json { layout, checked: tensors.len(), with_inf, with_nan, first_inf, first_nan, problems },
            )?;
        }
        Format::Table => {
            words::write_line(out, "Run", &format!("{} ({})", path.display(), words::layout(run.layout())))?;
            let [with_inf, with_nan] = [with_inf, with_nan].map(|count| units::count(count as u64));
            let checked = units::counted(tensors.len() as u64, "tensor");
            words::write_line(
                out,
                "Checked",
                &format!("{checked}: {with_inf} with Inf, {with_nan} with NaN"),
            )?;
            words::write_findings(out, &findings, |row, fault| {
                vec![words::non_finite(&tensors[row].summary, fault)]
            })?;
        }
    }
    super::verdict(with_inf + with_nan > 0, &survey.problems)
}
