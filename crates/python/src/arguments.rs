//! Python's keyword arguments as the library's options.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;

use proftool::cli::values;
use proftool::{By, Change, Options, ProblemSize, Sort};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

const ROWS: &[(&str, By)] = &[
    ("rank", By::Rank),
    ("region", By::Region),
    ("step", By::Step),
    ("path", By::CallPath),
    ("cause", By::Cause),
    ("kernel", By::Kernel),
    ("module", By::Module),
    ("shape", By::Shape),
    ("class", By::Class),
    ("sync", By::Sync),
    ("annotation", By::Annotation),
];

const ORDERS: &[(&str, Sort)] = &[
    ("time", Sort::Time),
    ("inclusive", Sort::Inclusive),
    ("calls", Sort::Calls),
    ("name", Sort::Name),
    ("rate", Sort::Rate),
];

#[derive(FromPyObject)]
pub(crate) struct Arguments<'py>(Bound<'py, PyDict>);

impl<'py> Arguments<'py> {
    pub(crate) fn python(&self) -> Python<'py> {
        self.0.py()
    }

    pub(crate) fn options(&self) -> PyResult<Options> {
        let mut options = proftool::cli::options();
        let steps = self.parsed("step", values::step_range)?;
        values::select_steps(&mut options.selection, steps.as_ref());
        options.selection.ranks = self.ranks("rank")?;
        options.selection.start_ns = self.time("start")?;
        options.selection.end_ns = self.time("end")?;
        options.within = self.get("within")?;
        options.step_region = self.get("step_region")?;
        options.communication = self.each("communication", text)?;
        options.library_paths = self.each("library_path", text)?;
        if let Some(bytes) = self.parsed("memory", values::size_bytes)? {
            options.context.limit_memory(bytes);
        }
        options.by = self.choice("by", ROWS)?;
        options.sort = self.choice("sort", ORDERS)?.unwrap_or_default();
        options.filter = self.get("filter")?;
        options.top = self.get("top")?;
        options.fail_above = self.parsed("fail_above", values::percentage)?;
        options.rtol = self.parsed("rtol", values::tolerance)?;
        options.atol = self.parsed("atol", values::tolerance)?;
        options.bins = self.get("bins")?;
        options.dump.dtypes = self.each("dtype", values::hinted_type)?;
        options.dump.iterations = self.each("iteration", values::range)?;
        options.scaling_runs = self.get("scaling")?.unwrap_or_default();
        options.problem_size =
            if self.get("weak")?.unwrap_or(false) { ProblemSize::Growing } else { ProblemSize::Fixed };
        Ok(options)
    }

    pub(crate) fn change(&self) -> PyResult<Change> {
        let mut change = Change::default();
        let (region, factor) = (self.get("region")?, self.get("factor")?);
        change.ranks = self.ranks("on")?;
        if region.is_some() != factor.is_some() || region.is_none() && !change.ranks.is_empty() {
            return Err(PyValueError::new_err("region and factor go together, and on needs both"));
        }
        change.scaled = region.zip(factor);
        change.is_balanced = self.get("balance")?.unwrap_or(false);
        change.has_ideal_network = self.get("ideal_network")?.unwrap_or(false);
        Ok(change)
    }

    /// 0 stands for one on each core.
    pub(crate) fn threads(&self) -> PyResult<usize> {
        Ok(self.get("threads")?.map_or(0, NonZeroUsize::get).min(proftool::cli::most_threads()))
    }

    pub(crate) fn listener(&self) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.given("progress")
    }

    fn given(&self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(self.0.get_item(name)?.filter(|value| !value.is_none()))
    }

    fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        let misfit = |cause: PyErr| PyTypeError::new_err(format!("{name}: {}", cause.value(self.python())));
        self.given(name)?.map(|value| value.extract().map_err(Into::into).map_err(misfit)).transpose()
    }

    /// A number, or text as the command takes it.
    fn parsed<T>(&self, name: &str, parser: Parser<T>) -> PyResult<Option<T>> {
        self.given(name)?.map(|value| parse(name, &value.str()?.to_cow()?, parser)).transpose()
    }

    /// One such value, or any collection of them.
    fn each<T>(&self, name: &str, parser: Parser<T>) -> PyResult<Vec<T>> {
        let Some(value) = self.given(name)? else { return Ok(Vec::new()) };
        let items = match value.try_iter() {
            Ok(items) if !value.is_instance_of::<PyString>() => items.collect::<PyResult<_>>()?,
            _ => vec![value],
        };
        items.iter().map(|item| parse(name, &item.str()?.to_cow()?, parser)).collect()
    }

    fn ranks(&self, name: &str) -> PyResult<Vec<RangeInclusive<u32>>> {
        let lists =
            self.each(name, |list| list.split(',').map(values::rank_range).collect::<Result<Vec<_>, _>>())?;
        // To the library, no ranks would mean all.
        match lists.is_empty() && self.given(name)?.is_some() {
            true => Err(PyValueError::new_err(format!("{name}: no rank is selected"))),
            false => Ok(lists.concat()),
        }
    }

    /// Nanoseconds, or text with a unit.
    fn time(&self, name: &str) -> PyResult<Option<i64>> {
        self.get(name).or_else(|_| self.parsed(name, values::time_ns))
    }

    fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> PyResult<Option<T>> {
        let Some(word) = self.get::<String>(name)? else { return Ok(None) };
        let chosen = choices.iter().find(|(known, _)| *known == word).ok_or_else(|| {
            let known = Vec::from_iter(choices.iter().map(|(known, _)| *known)).join(", ");
            PyValueError::new_err(format!("{name}: {word:?} is none of {known}"))
        })?;
        Ok(Some(chosen.1))
    }
}

type Parser<T> = fn(&str) -> Result<T, &'static str>;

fn parse<T>(name: &str, text: &str, parser: Parser<T>) -> PyResult<T> {
    parser(text).map_err(|expected| PyValueError::new_err(format!("{name}: {expected}, not {text:?}")))
}

fn text(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Err("expected some text") } else { Ok(text.into()) }
}
