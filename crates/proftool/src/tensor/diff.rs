//! Where two runs part.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use proftool_tensor::{self as tensor, Finding, Layout, Row, Side, Tolerance, Unmatched, Verdict};
use serde::{Serialize, Serializer};

use super::json::{self, FindingJson, PLACE_COLUMNS, PlaceJson, ProblemsAndNotes, ROW_COLUMNS, RowJson};
use super::words::{self, Fault};
use super::{hints, row_table};
use crate::options::Top;
use crate::output::{Cell, Table, units};
use crate::{Answer, Error, Options};

const ROWS_SHOWN: usize = 10;

#[derive(Serialize)]
struct Json<'a> {
    compared: usize,
    different: usize,
    first_difference: Option<FindingJson<'a, RowJson<'a>>>,
    first_inf: Option<FindingJson<'a, RowJson<'a>>>,
    first_nan: Option<FindingJson<'a, RowJson<'a>>>,
    first_missing_op: Option<&'a str>,
    only_in_base: Vec<PlaceJson<'a>>,
    only_in_new: Vec<PlaceJson<'a>>,
    base_prefix: Option<&'a str>,
    new_prefix: Option<&'a str>,
    tensors: Vec<RowJson<'a>>,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

/// The answer of [`diff`]. It [passes](Answer::passes) if the runs agree within the tolerance.
pub struct Diff {
    /// The base's, and the new run's.
    paths: [PathBuf; 2],
    pub(crate) layouts: [Layout; 2],
    pub(crate) diff: tensor::Diff,
    /// The tensors that both runs have.
    pub(crate) compared: usize,
    pub(crate) different: usize,
    top: Top,
}

/// Where did `new` part from `base`? With a `top` of 0, the text lists tensors that agree too.
pub fn diff(base: impl AsRef<Path>, new: impl AsRef<Path>, options: &Options) -> Result<Diff, Error> {
    let paths: [PathBuf; 2] = [base.as_ref().into(), new.as_ref().into()];
    let (base, new) = rayon::join(|| super::open(&paths[0], options), || super::open(&paths[1], options));
    let (base, new, tolerance) = (base?, new?, Tolerance::new(options.rtol, options.atol));
    let diff = super::work_on(&new, options, "comparing", |progress| new.diff(&base, tolerance, progress))?;
    let differs = || diff.rows.iter().filter_map(|row| row.verdict.differs());
    let (compared, different) = (differs().count(), differs().filter(|&differs| differs).count());
    Ok(Diff { paths, layouts: [base.layout(), new.layout()], diff, compared, different, top: options.top() })
}

impl Serialize for Diff {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let diff = &self.diff;
        let [first_difference, first_inf, first_nan] = self.findings().map(|(fault, finding)| {
            finding.map(|finding| {
                FindingJson::new(finding, RowJson::new(&diff.rows[finding.row]), fault, |row| {
                    &diff.rows[row].place
                })
            })
        });
        let only_in = |side| diff.unmatched.iter().filter(move |it| it.side == side).map(|it| &it.place);
        let json = Json {
            compared: self.compared,
            different: self.different,
            first_difference,
            first_inf,
            first_nan,
            first_missing_op: only_in(Side::Base).next().map(|place| &*place.op),
            only_in_base: only_in(Side::Base).map(PlaceJson::new).collect(),
            only_in_new: only_in(Side::New).map(PlaceJson::new).collect(),
            base_prefix: diff.prefixes.as_ref().map(|prefixes| &*prefixes.base),
            new_prefix: diff.prefixes.as_ref().map(|prefixes| &*prefixes.new),
            tensors: diff.rows.iter().map(RowJson::new).collect(),
            problems: json::problems(&diff.problems),
        };
        json.serialize(serializer)
    }
}

impl Answer for Diff {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let diff = &self.diff;
        words::write_run(out, "Base", &self.paths[0], self.layouts[0])?;
        words::write_run(out, "New", &self.paths[1], self.layouts[1])?;
        words::write_line(out, "Compared", &self.tally())?;
        self.pairing().map_or(Ok(()), |pairing| words::write_line(out, "Paired", &pairing))?;
        let details = |finding: &Finding, fault| {
            let note = hints::rounding_note(&diff.rows[..=finding.row], self.top.names_flags)
                .filter(|_| fault == Fault::Difference);
            self.details(finding, fault).into_iter().chain(note).collect()
        };
        let hides_non_finite =
            |row: &Row| row.verdict != Verdict::Equal && row.new.iter().any(|new| !new.shows_non_finite());
        let none = |fault| {
            words::none(
                super::is_partial(&diff.problems)
                    || fault != Fault::Difference && diff.rows.iter().any(hides_non_finite),
            )
        };
        words::write_findings(out, &self.findings(), details, none)?;

        // An operator is listed once, however many steps it is in.
        let mut seen = HashSet::new();
        let unmatched: Vec<_> = diff
            .unmatched
            .iter()
            .filter(|Unmatched { side, place, .. }| seen.insert((*side == Side::Base, &place.op)))
            .collect();
        self.write_some(out, &unmatched, |out, rows| {
            let table = Table::new(rows)
                .column("", "Only in", |row| Cell::text(if row.side == Side::Base { "base" } else { "new" }));
            words::with_names(table, rows, |row| &row.place, "Name").write_terminal(out)
        })?;

        let lists_all = self.top.limit(ROWS_SHOWN) == usize::MAX || diff.rows.len() == 1;
        let listed: Vec<&Row> =
            diff.rows.iter().filter(|row| lists_all || row.verdict.differs() == Some(true)).collect();
        self.write_some(out, &listed, row_table::write)
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        json::write_csv(out, &[PLACE_COLUMNS, ROW_COLUMNS], self.diff.rows.iter().map(RowJson::new))
    }

    fn warnings(&self) -> Vec<String> {
        super::warnings(&self.diff.problems, self.top)
    }

    fn passes(&self) -> Result<bool, Error> {
        super::passes(self.diff.has_fault(), &self.diff.problems)
    }
}

impl Diff {
    pub(crate) fn findings(&self) -> [(Fault, Option<&Finding>); 3] {
        [
            (Fault::Difference, self.diff.first_difference.as_ref()),
            (Fault::Inf, self.diff.first_inf.as_ref()),
            (Fault::Nan, self.diff.first_nan.as_ref()),
        ]
    }

    /// How a tensor differs, and what comes of it.
    pub(crate) fn details(&self, finding: &Finding, fault: Fault) -> Vec<String> {
        let details = |row: usize| hints::details(&self.diff.rows[row], fault).into_iter();
        match (fault, finding.leads_to) {
            (Fault::Difference, Some(row)) => [format!("It shows in {}.", self.diff.rows[row].place)]
                .into_iter()
                .chain(details(row))
                .collect(),
            (Fault::Inf, _) => details(finding.row)
                .chain(words::inf_and_nan(finding, self.diff.first_nan.as_ref()))
                .collect(),
            _ => details(finding.row).collect(),
        }
    }

    /// `NAME in the base with module.NAME`, where names were paired across prefixes.
    pub(crate) fn pairing(&self) -> Option<String> {
        self.diff
            .prefixes
            .as_ref()
            .map(|prefixes| format!("{}NAME in the base with {}NAME", prefixes.base, prefixes.new))
    }

    /// The tensors that only one run has.
    pub(crate) fn unpaired(&self) -> usize {
        self.diff.rows.iter().filter(|row| row.base.is_none() || row.new.is_none()).count()
    }

    /// `9 tensors: 2 different, 1 within tolerance, 6 equal`.
    fn tally(&self) -> String {
        let count = |count: usize| units::count(count as u64);
        let close = self.diff.rows.iter().filter(|row| row.verdict == Verdict::Close).count();
        let [different, close, equal] =
            [self.different, close, self.compared - self.different - close].map(count);
        let unpaired = match self.unpaired() {
            0 => String::new(),
            unpaired => format!("; {} more in one run only", count(unpaired)),
        };
        let compared = units::counted(self.compared as u64, "tensor");
        format!("{compared}: {different} different, {close} within tolerance, {equal} equal{unpaired}")
    }

    fn write_some<T>(
        &self,
        out: &mut dyn Write,
        rows: &[T],
        write: fn(&mut dyn Write, &[T]) -> io::Result<()>,
    ) -> io::Result<()> {
        let (shown, hidden) = rows.split_at(rows.len().min(self.top.limit(ROWS_SHOWN)));
        if !shown.is_empty() {
            writeln!(out)?;
            write(out, shown)?;
        }
        if !hidden.is_empty() {
            writeln!(
                out,
                "and {} more{}",
                units::count(hidden.len() as u64),
                self.top.hint("; --all lists them")
            )?;
        }
        Ok(())
    }
}
