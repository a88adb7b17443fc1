//! Gathers the parts of a page, and renders it.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use proftool_tensor::{Diff, Survey};
use serde::Serialize;

use crate::statement::{Card, Focus, View};
use crate::tensors::{Source, Tensors};
use crate::text::{self, bounded};
use crate::trace::Views;
use crate::{Evidence, Panel, Statement, assets};

const PLACES_SHOWN: usize = 20;
/// The findings after these are folded away.
const CARDS_SHOWN: usize = 5;

/// A report. Findings come in the order in which they are added, and a view with no data is left out.
pub struct Page<'a> {
    title: String,
    facts: Vec<(String, String)>,
    cards: Vec<Card>,
    trace: Option<(&'a Views, Convert)>,
    panels: BTreeMap<View, Vec<Panel>>,
    tensors: Option<Source<'a>>,
    problems: Vec<Problem>,
}

/// The start of the command that writes a part of the trace.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Convert {
    command: String,
    has_all_ranks: bool,
}

struct Problem {
    kind: proftool_trace::ProblemKind,
    count: u64,
    places: Vec<String>,
    /// The cases beyond those places.
    unlisted: u64,
}

/// What the scripts draw from. `assets/scripts/data.d.ts` describes it for them.
#[derive(Serialize)]
struct Data<'a> {
    focuses: Vec<&'a Focus>,
    trace: Option<&'a Views>,
    convert: Option<&'a Convert>,
    /// By the id of the view.
    panels: BTreeMap<&'static str, &'a [Panel]>,
    tensors: Option<Tensors>,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Html<'a> {
    page: &'a Page<'a>,
    views: BTreeSet<View>,
    data: Data<'a>,
}

impl<'a> Page<'a> {
    /// A page with nothing on it.
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            facts: Vec::new(),
            cards: Vec::new(),
            trace: None,
            panels: BTreeMap::new(),
            tensors: None,
            problems: Vec::new(),
        }
    }

    /// Adds a fact to the heading, as in "Duration" and "2.016 s".
    pub fn add_fact(&mut self, label: impl Into<String>, value: impl Into<String>) {
        self.facts.push((label.into(), bounded(&value.into())));
    }

    /// Adds a statement, with a link to a view if there is one to see.
    pub fn add_remark(&mut self, statement: Statement, view: Option<View>) {
        self.cards.push(Card { statement, views: Vec::from_iter(view), focus: Focus::default() });
    }

    /// Shows the views of a trace. `command` converts it, and lacks only the ranks, the times and the output.
    pub fn show_trace(&mut self, evidence: &'a Evidence<'_>, command: String, has_all_ranks: bool) {
        self.trace = Some((&evidence.views, Convert { command, has_all_ranks }));
    }

    /// Adds the summary's finding at this position, with links to its places in the views.
    pub fn add_trace_finding(&mut self, evidence: &Evidence<'_>, position: usize, statement: Statement) {
        let (views, focus) = evidence.locate(position);
        self.cards.push(Card { statement, views: views.into(), focus });
    }

    /// Shows one of the views that are made of panels, unless there are none.
    pub fn show_panels(&mut self, view: View, panels: Vec<Panel>) {
        self.panels.extend((!panels.is_empty()).then_some((view, panels)));
    }

    /// Shows the error of each tensor along execution order.
    pub fn show_tensor_diff(&mut self, diff: &'a Diff) {
        self.tensors = Some(Source::Diff(diff));
    }

    /// Shows the magnitude of each tensor along execution order, for a dump with no base.
    pub fn show_tensor_survey(&mut self, survey: &'a Survey) {
        self.tensors = Some(Source::Survey(survey));
    }

    /// Adds a finding of the diff or survey. The chart marks its tensor with the statement's label.
    pub fn add_tensor_finding(&mut self, finding: &proftool_tensor::Finding, statement: Statement) {
        let (tensor, label) = (Some(finding.row), Some(statement.label.clone()));
        let focus = Focus { tensor, label, ..Focus::default() };
        self.cards.push(Card { statement, views: vec![View::Tensors], focus });
    }

    /// Lists what was wrong with the input.
    pub fn add_problems(&mut self, problems: &proftool_trace::Problems) {
        self.problems.extend(problems.iter().map(|problem| Problem {
            kind: problem.kind,
            count: problem.count,
            places: problem.places.iter().take(PLACES_SHOWN).map(|place| bounded(place)).collect(),
            unlisted: problem.count.saturating_sub(problem.places.len().min(PLACES_SHOWN) as u64),
        }));
        self.problems.sort_by_key(|problem| !problem.kind.is_grave);
    }

    /// Whether a file that starts with these bytes is a page of any release.
    pub fn is_start_of_one(head: &[u8]) -> bool {
        String::from_utf8_lossy(head).contains(r#"<meta name="generator" content="proftool "#)
    }

    /// The whole page.
    pub fn to_html(&self) -> String {
        let marked: Vec<_> = self.cards.iter().filter_map(|card| card.focus.tensor).collect();
        let data = Data {
            focuses: self.cards.iter().map(|card| &card.focus).collect(),
            trace: self.trace.as_ref().map(|(views, _)| *views),
            convert: self.trace.as_ref().map(|(_, convert)| convert),
            panels: self.panels.iter().map(|(view, panels)| (view.names().0, &panels[..])).collect(),
            tensors: self.tensors.map(|source| Tensors::new(source, &marked)),
        };
        let others = [(View::Tensors, data.tensors.is_some()), (View::Problems, !self.problems.is_empty())];
        let views = data.trace.into_iter().flat_map(Views::present).chain(others);
        let views = views.filter_map(|(view, is_present)| is_present.then_some(view));
        let views = views.chain(self.panels.keys().copied()).collect();
        Html { page: self, views, data }.to_string()
    }
}

impl Html<'_> {
    fn links(&self, card: &Card) -> Vec<View> {
        card.views.iter().copied().filter(|view| self.views.contains(view)).collect()
    }

    /// The findings with their numbers, as those in sight and those folded away. A statement with no
    /// figure is a caveat, and stays in sight.
    fn cards(&self, is_folded: bool) -> Vec<(usize, &Card)> {
        let folds = |&(at, card): &(usize, &Card)| at >= CARDS_SHOWN && card.statement.figure.is_some();
        self.page.cards.iter().enumerate().filter(|card| folds(card) == is_folded).collect()
    }
}
