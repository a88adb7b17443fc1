//! The part of a run that a question is about.

use proftool_analysis::{region_spans, region_steps};
use proftool_trace::{Cursor, Definitions, Error, LocationId, RegionId, Selection, Source};

use crate::Options;
use crate::output::terminal::shell_words;

/// How many similar names an error suggests.
const NAMES_SUGGESTED: usize = 3;

/// A trace whose steps are marked by a region.
struct Stepped {
    source: Box<dyn Source>,
    definitions: Definitions,
}

impl Source for Stepped {
    fn definitions(&self) -> &Definitions {
        &self.definitions
    }

    fn cursor(&self, location: LocationId) -> Result<Box<dyn Cursor + '_>, Error> {
        self.source.cursor(location)
    }

    fn check_cancelled(&self) -> Result<(), Error> {
        self.source.check_cancelled()
    }
}

/// Resolves the options that name a region. Each of them takes a read of the trace.
pub(crate) fn focus(
    mut source: Box<dyn Source>,
    options: &Options,
) -> Result<(Box<dyn Source>, Selection), Error> {
    if let Some(name) = &options.step_region {
        let mut definitions = source.definitions().clone();
        definitions.steps = region_steps(&*source, find_region(&definitions, name, options)?)?;
        source = Box::new(Stepped { source, definitions });
    }
    let mut selection = options.selection.clone();
    if let Some(name) = &options.within {
        selection.spans = region_spans(&*source, find_region(source.definitions(), name, options)?)?;
    }
    Ok((source, selection))
}

/// The region of this name or, failing that, the one Python function of this name. The user's hide a library's.
pub(super) fn find_region(
    definitions: &Definitions,
    name: &str,
    options: &Options,
) -> Result<RegionId, Error> {
    let names = || definitions.regions().iter().map(|region| region.name.as_str()).enumerate();
    let function = format!("): {name}");
    let (frames, is_users) = (
        Vec::from_iter(names().filter(|(_, other)| other.ends_with(&function))),
        super::user_frames::rule(options),
    );
    let users =
        Vec::from_iter(frames.iter().copied().filter(|&(index, _)| is_users(&definitions.regions()[index])));
    let only = [frames, users].into_iter().find(|frames| frames.len() == 1).map(|frames| frames[0]);
    let found = names().find(|&(_, other)| other == name).or(only);
    found.map(|(index, _)| RegionId::from_index(index)).ok_or_else(|| {
        let similar = names().filter(|(_, other)| other.to_lowercase().contains(&name.to_lowercase()));
        let similar = Vec::from_iter(similar.take(NAMES_SUGGESTED).map(|(_, other)| format!("`{other}`")));
        let hint =
            if similar.is_empty() { String::new() } else { format!("; it has {}", similar.join(", ")) };
        Error::Selection(format!("the trace has no region `{name}`{hint}"))
    })
}

/// The flags that select the same part again, each with its value.
pub(super) fn flags(
    Options { selection, within, step_region, communication, .. }: &Options,
) -> Vec<(&'static str, String)> {
    fn range<T: std::fmt::Display + PartialEq>(first: T, last: T) -> String {
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    }
    let ranks = Vec::from_iter(selection.ranks.iter().map(|ranks| range(ranks.start(), ranks.end())));
    let values = [
        ("--rank", (!ranks.is_empty()).then(|| ranks.join(","))),
        ("--step", selection.step.map(|first| range(first, selection.last_step.unwrap_or(first)))),
        ("--start", selection.start_ns.map(|ns| format!("{ns}ns"))),
        ("--end", selection.end_ns.map(|ns| format!("{ns}ns"))),
        ("--within", within.as_ref().map(|name| shell_words(&[name]))),
        ("--step-region", step_region.as_ref().map(|name| shell_words(&[name]))),
    ];
    let patterns = communication.iter().map(|pattern| ("--communication", shell_words(&[pattern])));
    values.into_iter().filter_map(|(flag, value)| Some((flag, value?))).chain(patterns).collect()
}
