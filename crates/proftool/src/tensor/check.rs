//! Where an Inf or a NaN first shows.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use proftool_tensor::{Finding, Layout, Measured, Stats, Survey};
use serde::{Serialize, Serializer};

use super::json::{self, FindingJson, PLACE_COLUMNS, ProblemsAndNotes, TENSOR_COLUMNS, TensorJson};
use super::words::{self, Fault};
use crate::options::Top;
use crate::output::units;
use crate::{Answer, Error, Options};

#[derive(Serialize)]
struct Json<'a> {
    layout: &'static str,
    checked: usize,
    with_inf: usize,
    with_nan: usize,
    first_inf: Option<FindingJson<'a, TensorJson<'a>>>,
    first_nan: Option<FindingJson<'a, TensorJson<'a>>>,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

/// The answer of [`check`]. It [passes](Answer::passes) if no tensor has an Inf or a NaN.
pub struct Check {
    path: PathBuf,
    pub(crate) layout: Layout,
    pub(crate) survey: Survey,
    /// The tensors in which an Inf or a NaN would show.
    pub(crate) checked: usize,
    pub(crate) with_inf: usize,
    pub(crate) with_nan: usize,
    top: Top,
}

/// Where did the NaN start?
pub fn check(path: impl AsRef<Path>, options: &Options) -> Result<Check, Error> {
    let run = super::open(path.as_ref(), options)?;
    let survey = super::work_on(&run, options, "checking", |progress| run.survey(progress))?;
    let [with_inf, with_nan] = [Stats::has_inf, Stats::has_nan]
        .map(|has| survey.tensors.iter().filter(|tensor| has(&tensor.summary.stats)).count());
    Ok(Check {
        path: path.as_ref().into(),
        layout: run.layout(),
        checked: survey.tensors.iter().filter(|tensor| tensor.summary.shows_non_finite()).count(),
        survey,
        with_inf,
        with_nan,
        top: options.top(),
    })
}

impl Check {
    pub(crate) fn findings(&self) -> [(Fault, Option<&Finding>); 2] {
        [(Fault::Inf, self.survey.first_inf.as_ref()), (Fault::Nan, self.survey.first_nan.as_ref())]
    }

    /// How much of a tensor has the fault, and what comes of it.
    pub(crate) fn details(&self, finding: &Finding, fault: Fault) -> Vec<String> {
        let sequel =
            words::inf_and_nan(finding, self.survey.first_nan.as_ref()).filter(|_| fault == Fault::Inf);
        [words::non_finite(&self.survey.tensors[finding.row].summary, fault)]
            .into_iter()
            .chain(sequel)
            .collect()
    }
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { layout, ref survey, checked, with_inf, with_nan, .. } = *self;
        let [first_inf, first_nan] = self.findings().map(|(fault, finding)| {
            finding.map(|finding| {
                FindingJson::new(finding, TensorJson::new(&survey.tensors[finding.row]), fault, |row| {
                    &survey.tensors[row].place
                })
            })
        });
        let (layout, problems) = (layout.name(), json::problems(&survey.problems));
        Json { layout, checked, with_inf, with_nan, first_inf, first_nan, problems }.serialize(serializer)
    }
}

impl Answer for Check {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        words::write_run(out, "Run", &self.path, self.layout)?;
        let [with_inf, with_nan] = [self.with_inf, self.with_nan].map(|count| units::count(count as u64));
        let checked = units::counted(self.checked as u64, "tensor");
        let others = match self.survey.tensors.len() - self.checked {
            0 => String::new(),
            blind => format!("; {} more without statistics", units::count(blind as u64)),
        };
        words::write_line(
            out,
            "Checked",
            &format!("{checked}: {with_inf} with Inf, {with_nan} with NaN{others}"),
        )?;
        let none = words::none(super::is_partial(&self.survey.problems));
        words::write_findings(out, &self.findings(), |finding, fault| self.details(finding, fault), |_| none)
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let is_bad =
            |Measured { summary, .. }: &&Measured| summary.stats.has_nan() || summary.stats.has_inf();
        json::write_csv(
            out,
            &[PLACE_COLUMNS, TENSOR_COLUMNS],
            self.survey.tensors.iter().filter(is_bad).map(TensorJson::new),
        )
    }

    fn warnings(&self) -> Vec<String> {
        super::warnings(&self.survey.problems, self.top)
    }

    fn passes(&self) -> Result<bool, Error> {
        super::passes(self.with_inf + self.with_nan > 0, &self.survey.problems)
    }
}
