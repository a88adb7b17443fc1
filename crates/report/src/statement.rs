//! A finding in words, and the places in the views that it points to.

use serde::Serialize;

/// A finding in words. All of it is shown as text, never as markup.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statement {
    /// A few words for its kind, as in "Late rank".
    pub label: String,
    /// Whole sentences. What is between backticks is set as code.
    pub text: String,
    /// What is at stake, as in "994 ms". It is set in large type.
    pub figure: Option<String>,
    /// What the figure is, as in "49% of the run".
    pub caption: Option<String>,
    /// A line of source code, with its file and number.
    pub source: Option<String>,
    /// A command that shows more.
    pub command: Option<String>,
    /// Whether it says that all is well.
    pub is_good: bool,
}

impl Statement {
    /// A fault, with no figure, source or command.
    pub fn new(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { label: label.into(), text: text.into(), ..Self::default() }
    }

    /// The parts of the text, each with whether it is code.
    pub(crate) fn spans(&self) -> Vec<(bool, &str)> {
        match self.text.matches('`').count() % 2 {
            0 => [false, true].into_iter().cycle().zip(self.text.split('`')).collect(),
            _ => vec![(false, &self.text)],
        }
    }
}

/// A section of the page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    Timeline,
    Breakdown,
    Flame,
    Profile,
    Traffic,
    Comparison,
    Tensors,
    Problems,
}

impl View {
    /// The id of its element, and its title.
    pub(crate) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Timeline => ("timeline", "Timeline"),
            Self::Breakdown => ("breakdown", "Breakdown"),
            Self::Flame => ("flame", "Flame graph"),
            Self::Profile => ("profile", "Profile"),
            Self::Traffic => ("traffic", "Communication"),
            Self::Comparison => ("comparison", "Changes"),
            Self::Tensors => ("tensors", "Tensors"),
            Self::Problems => ("problems", "Problems"),
        }
    }
}

/// What the views turn to when a finding is followed. Each takes the fields that it knows.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Focus {
    pub(crate) rank: Option<u32>,
    /// A position among the page's regions.
    pub(crate) region: Option<u32>,
    /// A stretch of the timeline.
    pub(crate) range: Option<[u64; 2]>,
    pub(crate) step: Option<u64>,
    /// A sender and a receiver.
    pub(crate) link: Option<[u32; 2]>,
    /// A tensor's position in execution order.
    pub(crate) tensor: Option<usize>,
    /// What a chart calls that tensor.
    pub(crate) label: Option<String>,
}

/// A statement on a page.
pub(crate) struct Card {
    pub(crate) statement: Statement,
    /// Where its evidence is, the best first. Those that the page lacks get no link.
    pub(crate) views: &'static [View],
    pub(crate) focus: Focus,
}
