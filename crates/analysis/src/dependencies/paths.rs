//! The call paths of a trace, numbered alike on all locations.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use proftool_trace::{CallTree, Definitions, PathId, RegionId, Role};
use rustc_hash::FxHashMap;

/// Real programs reach a region by a handful of paths. Deep recursion can make nearly every call a new one.
const PATHS_PER_REGION: usize = 64;
/// So many cost little, however few the regions are.
const MIN_PATH_LIMIT: usize = 1 << 16;

/// The numbers depend on which thread met a path first, so no result may be ordered by them.
pub(crate) type Paths = CallTree<()>;

/// Which of its callers a path keeps.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Callers {
    All,
    /// Only those that say what kind of time it is, such as start-up or I/O, and the one that is asked about.
    Telling {
        asked: Option<RegionId>,
    },
}

pub(super) struct PathTable<'a> {
    definitions: &'a Definitions,
    callers: Callers,
    paths: Mutex<Paths>,
    is_full: AtomicBool,
    /// Those of locations that are finished. Ranks mostly run the same code, so the next seldom needs the lock.
    spare: Mutex<Vec<KnownPaths>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> PathTable<'a> {
    pub(super) fn new(definitions: &'a Definitions, callers: Callers) -> Self {
        Self { definitions, callers, paths: Mutex::default(), is_full: false.into(), spare: Mutex::default() }
    }

    /// Whether there are too many paths to keep all callers. That does not depend on the order of reading.
    pub(super) fn is_full(&self) -> bool {
        self.is_full.load(Ordering::Relaxed)
    }

    pub(super) fn take_paths(&self) -> Paths {
        lock(&self.spare).clear();
        std::mem::take(&mut lock(&self.paths))
    }

    /// The path on which `caller` calls `region`, and whether its own callees keep it.
    fn add(&self, caller: PathId, region: RegionId) -> (PathId, bool) {
        let mut paths = lock(&self.paths);
        let path = paths.callee(caller, region);
        let Callers::Telling { asked } = self.callers else {
            if path.index() > (PATHS_PER_REGION * self.definitions.regions().len()).max(MIN_PATH_LIMIT) {
                self.is_full.store(true, Ordering::Relaxed);
            }
            return (path, true);
        };
        let kept = std::iter::successors(Some(caller), |&path| Some(paths.caller(path)));
        let mut kept = kept.map_while(|path| paths.region(path));
        let role = self.definitions[region].role;
        let is_new = match asked == Some(region) {
            true => kept.all(|other| other != region),
            false => is_inherited(role) && kept.all(|other| self.definitions[other].role != role),
        };
        (path, is_new)
    }
}

/// Whether a role holds for all that a region calls.
fn is_inherited(role: Role) -> bool {
    use Role::*;
    matches!(role, StartUp | ShutDown | Parallel | Io | Input | GarbageCollection | Compilation | Dispatch)
}

/// The part of the table that one thread has met.
struct KnownPaths {
    callees: FxHashMap<Step, PathId>,
    /// For each region, the caller and the path of its latest call. It is mostly called from there again.
    latest: Vec<[PathId; 2]>,
    /// By path.
    notes: Vec<Note>,
}

type Step = (PathId, RegionId);

#[derive(Clone, Copy)]
struct Note {
    region: Option<RegionId>,
    /// The caller of its callees: itself, or the nearest of its own callers that is kept.
    anchor: PathId,
    /// Where the recorder last added up its time.
    slot: u32,
    /// The last location that ran it, counted from 1.
    visitor: u32,
}

const ROOT_NOTE: Note = Note { region: None, anchor: PathId::ROOT, slot: 0, visitor: 0 };

/// The calls that are open on one location.
pub(super) struct OpenPaths<'a> {
    table: &'a PathTable<'a>,
    known: KnownPaths,
    /// The root, the path of each of the `depth` open calls, and spare room.
    stack: Vec<PathId>,
    depth: usize,
    visitor: u32,
    visited: usize,
}

impl<'a> OpenPaths<'a> {
    /// No two locations have the same `number`.
    pub(super) fn new(table: &'a PathTable<'a>, number: usize) -> Self {
        let never = [PathId::from_index(super::NONE as usize); 2];
        let known = lock(&table.spare).pop().unwrap_or_else(|| KnownPaths {
            callees: FxHashMap::default(),
            latest: vec![never; table.definitions.regions().len()],
            notes: vec![ROOT_NOTE],
        });
        Self { table, known, stack: Vec::new(), depth: 0, visitor: number as u32 + 1, visited: 0 }
    }

    /// Call this before so many steps.
    pub(super) fn reserve(&mut self, steps: usize) {
        self.stack.resize(self.stack.len().max(self.depth + steps + 2), PathId::ROOT);
    }

    #[inline(always)]
    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    #[inline(always)]
    pub(super) fn innermost(&self) -> PathId {
        self.stack[self.depth]
    }

    pub(super) fn innermost_region(&self) -> Option<RegionId> {
        self.known.notes[self.innermost().index()].region
    }

    /// Enters or leaves a region without branching on which. A processor cannot predict that.
    #[inline(always)]
    pub(super) fn step(&mut self, is_enter: bool, region: RegionId) {
        let caller = self.known.notes[self.innermost().index()].anchor;
        let [latest_caller, mut path] = self.known.latest[region.index()];
        // If the compiler could see what the factor is, it would make the branch after all.
        if (latest_caller.index() ^ caller.index()) * std::hint::black_box(usize::from(is_enter)) != 0 {
            path = self.look_up(caller, region);
        }
        self.stack[self.depth + 1] = path;
        self.depth = self.depth + 2 * usize::from(is_enter) - 1;
    }

    #[inline(never)]
    fn look_up(&mut self, caller: PathId, region: RegionId) -> PathId {
        let KnownPaths { callees, latest, notes } = &mut self.known;
        let path = *callees.entry((caller, region)).or_insert_with(|| {
            let (path, is_kept) = self.table.add(caller, region);
            notes.resize(notes.len().max(path.index() + 1), ROOT_NOTE);
            notes[path.index()] =
                Note { region: Some(region), anchor: if is_kept { path } else { caller }, ..ROOT_NOTE };
            path
        });
        latest[region.index()] = [caller, path];
        path
    }

    /// A number that the recorder keeps with the innermost path.
    #[inline(always)]
    pub(super) fn slot(&mut self) -> &mut u32 {
        let path = self.innermost();
        let note = &mut self.known.notes[path.index()];
        self.visited += usize::from(std::mem::replace(&mut note.visitor, self.visitor) != self.visitor);
        &mut note.slot
    }

    /// Gives the number of paths whose slot was used.
    pub(super) fn finish(self) -> usize {
        lock(&self.table.spare).push(self.known);
        self.visited
    }
}
