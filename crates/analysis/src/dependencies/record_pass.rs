//! Gives each thread and stream a recorder.

use proftool_trace::{Batch, Definitions, LocationId, LocationKind, Pass, RegionKind, Role, Wants};
use rustc_hash::FxHashMap;

use super::paths::{Callers, OpenPaths, PathTable, Paths};
use super::record::{Class, Recorder, Recording, Setting};
use crate::column::Shelf;

#[derive(Clone, Copy, Default)]
struct RankShape {
    first_thread: Option<LocationId>,
    threads: usize,
    has_streams: bool,
}

pub(crate) struct RecordPass<'a> {
    definitions: &'a Definitions,
    shelf: &'a Shelf<'a>,
    classes: Vec<Class>,
    ranks: FxHashMap<u32, RankShape>,
    has_python: bool,
    paths: PathTable<'a>,
}

impl<'a> RecordPass<'a> {
    pub(crate) fn new(definitions: &'a Definitions, shelf: &'a Shelf<'a>, callers: Callers) -> Self {
        let mut ranks: FxHashMap<u32, RankShape> = FxHashMap::default();
        for (index, location) in definitions.locations().iter().enumerate() {
            let Some(shape) = location.rank.map(|rank| ranks.entry(rank).or_default()) else { continue };
            shape.has_streams |= location.kind == LocationKind::Stream;
            if location.kind == LocationKind::Thread {
                shape.first_thread.get_or_insert(LocationId::from_index(index));
                shape.threads += 1;
            }
        }
        let classes = definitions.regions().iter().map(Class::new).collect();
        let has_python =
            definitions.regions().iter().any(|it| it.kind == RegionKind::Frame || it.role == Role::Module);
        Self { definitions, shelf, classes, ranks, has_python, paths: PathTable::new(definitions, callers) }
    }

    /// Whether the read must be made again, with fewer callers in each path.
    pub(crate) fn has_too_many_paths(&self) -> bool {
        self.paths.is_full()
    }

    pub(crate) fn take_paths(&self) -> Paths {
        self.paths.take_paths()
    }
}

impl<'a, 'p> Pass for &'p RecordPass<'a> {
    type State = Option<Recorder<'a, 'p>>;
    type Output = Vec<Recording<'a>>;

    fn wants(&self) -> Wants {
        Wants::MESSAGES | Wants::LINKS
    }

    fn begin(&self, location: LocationId) -> Self::State {
        let RecordPass { definitions, shelf, ranks, paths, has_python, .. } = *self;
        let kind = definitions[location].kind;
        let shape = ranks[&definitions[location].rank?];
        let setting = Setting {
            is_stream: kind == LocationKind::Stream,
            is_first_thread: shape.first_thread == Some(location),
            has_peers: shape.threads > 1,
            keeps_order: shape.has_streams || !definitions.steps.is_empty(),
            follows_flows: shape.has_streams && *has_python,
        };
        matches!(kind, LocationKind::Thread | LocationKind::Stream)
            .then(|| Recorder::new(location, setting, OpenPaths::new(paths, location.index()), shelf))
    }

    fn consume(&self, state: &mut Self::State, batch: &Batch) {
        state.iter_mut().for_each(|recorder| recorder.consume(&self.classes, batch));
    }

    fn finish(&self, state: Self::State) -> Self::Output {
        Vec::from_iter(state.and_then(|recorder| recorder.finish(self.definitions)))
    }

    fn merge(&self, mut left: Self::Output, right: Self::Output) -> Self::Output {
        left.extend(right);
        left
    }
}
