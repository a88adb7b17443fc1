//! What one run left behind: steps of operators in execution order, each with its tensors.

mod mindspore;
mod model;
mod msprobe;
mod plain;
mod recording;
mod source;
mod text;
mod walk;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

pub(crate) use mindspore::{FINAL_NAMES, MAPPING_FILE, STATISTIC_FILE, file_name_of, ir_path, order_path};
pub(crate) use model::{Class, Feed, Opened, Operator, Slot, Step, Value, Values};
pub use source::SourceLine;
pub use walk::is_dump;

use crate::{Cause, Dtype, Error, Problem, Tensor};

/// The files that describe one step, in each layout that has one.
const INDEX_FILES: [&str; 3] = [msprobe::INDEX_FILE, STATISTIC_FILE, recording::INDEX_FILE];

/// How to read tensors, and which.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What the npy types `<V2`, `<V1` and `<f1` stand for. Each takes the entry of its size.
    pub dtypes: Vec<Dtype>,
    /// The ranks of a dump to read, or empty for all. A dump without ranks is rank 0.
    pub ranks: Vec<RangeInclusive<u64>>,
    /// The iterations of a dump to read, or empty for all.
    pub iterations: Vec<RangeInclusive<u64>>,
}

impl Options {
    fn selects(&self, step: &Step) -> bool {
        let holds = |ranges: &[RangeInclusive<u64>], number: Option<u64>| {
            ranges.is_empty() || ranges.iter().any(|range| range.contains(&number.unwrap_or(0)))
        };
        holds(&self.ranks, step.rank.map(u64::from)) && holds(&self.iterations, step.iteration)
    }
}

/// Who wrote a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// MindSpore's graph dump, or a [`Dumper`](crate::Dumper).
    MindSpore,
    /// msprobe, with the task `tensor` or `statistics`.
    Msprobe,
    /// A file, an archive or a folder of named tensors. Files are taken in the order of their names.
    Plain,
    /// The Python package's `proftool.torch.record`.
    Recording,
}

impl Layout {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::MindSpore => "mindspore",
            Self::Msprobe => "msprobe",
            Self::Plain => "plain",
            Self::Recording => "recording",
        }
    }
}

/// The index of a dump. Elements are read by [`survey`](Self::survey) and [`diff`](Self::diff).
#[derive(Debug)]
pub struct Run {
    pub(crate) path: PathBuf,
    pub(crate) layout: Layout,
    pub(crate) steps: Vec<Step>,
    pub(crate) dtypes: Vec<Dtype>,
    pub(crate) problems: Vec<Problem>,
    pub(crate) is_one_file: bool,
    pub(crate) is_cancelled: std::sync::atomic::AtomicBool,
}

/// What the readers of each layout add to.
#[derive(Default)]
struct Found {
    steps: Vec<Step>,
    problems: Vec<Problem>,
}

impl Run {
    /// Opens a tensor file, an archive, or a folder at any level of a dump.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Self, Error> {
        let path = path.as_ref();
        let about = path.metadata().map_err(|error| Cause::from(error).at(path))?;
        let is_folder = about.is_dir();
        // Opening a pipe could wait for ever.
        if !is_folder && !about.is_file() {
            return Err(Cause::NotAFile.at(path));
        }
        let is_index = INDEX_FILES.iter().any(|name| path.ends_with(name));
        let mut found = Found::default();
        let layout = if is_folder || is_index {
            let root = if is_folder {
                path
            } else {
                path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
            };
            let tree = walk::Tree::read(root, &mut found.problems)?;
            let (recorded, others): (Vec<_>, Vec<_>) =
                tree.folders.iter().partition(|folder| folder.has(recording::INDEX_FILE));
            let (probed, others): (Vec<_>, Vec<_>) =
                others.into_iter().partition(|folder| folder.has(msprobe::INDEX_FILE));
            recording::read(&recorded, options, &mut found);
            let recorded_steps = found.steps.len();
            msprobe::read(&tree, &probed, options, &mut found);
            let probed_steps = found.steps.len();
            let loose = mindspore::read(&tree, &others, options, &mut found);
            let layout = match found.steps.len() {
                0 => Layout::Plain,
                steps if steps > probed_steps => Layout::MindSpore,
                steps if steps > recorded_steps => Layout::Msprobe,
                _ => Layout::Recording,
            };
            found.steps.sort_by(|left, right| left.order().cmp(&right.order()));
            plain::read_folder(loose, &others, options, &mut found);
            layout
        } else {
            plain::read_file(path, options, &mut found)?;
            Layout::Plain
        };
        let has_tensors = |step: &Step| step.operators.iter().any(|operator| !operator.slots.is_empty());
        found.steps.retain(|step| options.selects(step) && has_tensors(step));
        if found.steps.is_empty() {
            let selects_all = options.ranks.is_empty() && options.iterations.is_empty();
            return Err(if selects_all { Cause::NoTensors } else { Cause::NoneSelected }
                .unless_unread(&found.problems, path));
        }
        let Found { steps, problems } = found;
        Ok(Self {
            is_cancelled: false.into(),
            path: path.into(),
            layout,
            steps,
            dtypes: options.dtypes.clone(),
            problems,
            is_one_file: !is_folder && !is_index,
        })
    }

    /// Who wrote it.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The tensor, if the run is a file that holds just one.
    pub fn only_tensor(&self) -> Option<&Tensor> {
        match (&self.steps[..], self.is_one_file) {
            ([Step { operators, .. }], true) if operators.len() == 1 => match &operators[0].slots[0].value {
                Value::Tensor(tensor) => Some(tensor),
                _ => None,
            },
            _ => None,
        }
    }
}
