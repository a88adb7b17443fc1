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
    /// What a fix would win, as in "Predicted gain: 980 ms".
    pub gain: Option<String>,
    /// What to try.
    pub advice: Option<String>,
    /// The costliest first: what each costs, where it is, and its call path from the outside in.
    pub causes: Vec<(String, String, Vec<String>)>,
    /// A command that shows more.
    pub command: Option<String>,
    /// Its colour.
    pub tone: Tone,
}

/// What a statement says of the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    /// Something is wrong.
    #[default]
    Fault,
    /// Neither, or too little is known.
    Neutral,
    /// All is well, with nothing left unexamined.
    Good,
}

impl Statement {
    /// One of words alone.
    pub fn new(tone: Tone, label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { tone, label: label.into(), text: text.into(), ..Self::default() }
    }

    pub(crate) fn class(&self) -> &'static str {
        match self.tone {
            Tone::Fault => "fault",
            Tone::Neutral => "neutral",
            Tone::Good => "good",
        }
    }
}

/// A section of the page. They come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "docs/report.md describes each")]
pub enum View {
    Stuck,
    Comparison,
    Scaling,
    Timeline,
    Breakdown,
    Flame,
    Profile,
    Operators,
    Memory,
    Traffic,
    Tensors,
    Problems,
}

impl View {
    /// The id of its element, and its title.
    pub(crate) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Stuck => ("stuck", "Stuck ranks"),
            Self::Comparison => ("comparison", "Changes"),
            Self::Scaling => ("scaling", "Scaling"),
            Self::Timeline => ("timeline", "Timeline"),
            Self::Breakdown => ("breakdown", "Breakdown"),
            Self::Flame => ("flame", "Flame graph"),
            Self::Profile => ("profile", "Profile"),
            Self::Operators => ("operators", "Device work"),
            Self::Memory => ("memory", "Memory"),
            Self::Traffic => ("traffic", "Communication"),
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
    /// The wait that shows the finding best.
    pub(crate) wait: Option<LaneWait>,
    pub(crate) step: Option<u64>,
    /// A sender and a receiver.
    pub(crate) link: Option<[u32; 2]>,
    /// A tensor's position in execution order.
    pub(crate) tensor: Option<usize>,
    /// What a chart calls that tensor.
    pub(crate) label: Option<String>,
}

/// A wait, by the timeline's lanes and times.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct LaneWait {
    pub(crate) lane: usize,
    pub(crate) start: u64,
    pub(crate) end: u64,
    /// The lane that it waits for, and when that did what was waited for.
    pub(crate) other: usize,
    pub(crate) came: u64,
}

/// A statement on a page.
pub(crate) struct Card {
    pub(crate) statement: Statement,
    /// Where its evidence is, the best first. Those that the page lacks get no link.
    pub(crate) views: Vec<View>,
    pub(crate) focus: Focus,
}
