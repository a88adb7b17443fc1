//! A profile by call path, for an input that holds sums and no events.

use std::collections::BTreeMap;
use std::iter::successors;
use std::sync::Arc;

use crate::{CallTree, CounterId, LocationId, PathId, RegionId};

/// The calls and the time of each call path on each location. Analyses add it to what they find in events.
#[derive(Clone, Debug, Default)]
pub struct CallProfile {
    /// The value says whether a path's region is among its callers too.
    paths: CallTree<bool>,
    has_paths: bool,
    rows: BTreeMap<LocationId, Arc<[Row]>>,
    measures: BTreeMap<Measure, Arc<Vec<Value>>>,
}

/// What a profile can give for a call path, beside its calls and its time. All but counters are nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Measure {
    /// The growth of a counter, without that in the paths below.
    Counter(CounterId),
    /// Waiting for a send to begin.
    LateSender,
    /// Waiting for a receive to be posted.
    LateReceiver,
    /// Waiting for other ranks to enter a collective.
    CollectiveWait,
    /// Waiting for other threads to reach a barrier.
    ThreadBarrier,
    /// Waiting for a lock.
    Lock,
    /// The waiting of others that this path caused directly.
    Delay,
    /// The waiting that those then passed on.
    PassedOnDelay,
}

type Value = (LocationId, PathId, u64);

#[derive(Clone, Copy, Debug)]
struct Row {
    path: PathId,
    calls: u64,
    exclusive_ns: u64,
}

/// One call path on one location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PathTotal {
    /// The innermost region.
    pub region: RegionId,
    /// The position of the calling path in the same list.
    pub caller: Option<usize>,
    /// Whether the region is among the callers too, so that one of them includes this time.
    pub is_recursive: bool,
    /// How often it was entered.
    pub calls: u64,
    /// Its time with that of the paths below it.
    pub inclusive_ns: u64,
    /// Its time without them.
    pub exclusive_ns: u64,
}

impl CallProfile {
    /// The path on which `caller` calls `region`. [`PathId::ROOT`] calls the outermost regions.
    pub fn path(&mut self, caller: PathId, region: RegionId) -> PathId {
        let is_recursive = self.regions(caller).any(|outer| outer == region);
        let path = self.paths.callee(caller, region);
        (self.paths[path], self.has_paths) = (is_recursive, true);
        path
    }

    /// Sets the calls and the exclusive nanoseconds of each [`path`](Self::path) on a location.
    pub fn set(&mut self, location: LocationId, figures: impl IntoIterator<Item = (PathId, u64, u64)>) {
        let rows = figures.into_iter().map(|(path, calls, exclusive_ns)| Row { path, calls, exclusive_ns });
        self.rows.insert(location, rows.filter(|row| row.calls > 0 || row.exclusive_ns > 0).collect());
    }

    /// Adds to a measure, which the profile has from then on even if all values are zero.
    pub fn add_measure(
        &mut self,
        measure: Measure,
        values: impl IntoIterator<Item = (LocationId, PathId, u64)>,
    ) {
        let known = Arc::make_mut(self.measures.entry(measure).or_default());
        known.extend(values.into_iter().filter(|&(.., value)| value > 0));
    }

    /// The measures that it has, each with its values. A path may have several on one location.
    pub fn measures(&self) -> impl Iterator<Item = (Measure, &[(LocationId, PathId, u64)])> {
        self.measures.iter().map(|(&measure, values)| (measure, values.as_slice()))
    }

    /// Whether it has no call paths, as for an input with events.
    pub fn is_empty(&self) -> bool {
        !self.has_paths
    }

    /// The regions of a path, from the innermost.
    pub fn regions(&self, path: PathId) -> impl Iterator<Item = RegionId> {
        successors(Some(path), |&path| Some(self.paths.caller(path)))
            .map_while(|path| self.paths.region(path))
    }

    /// The paths that ran on a location, each with its innermost region and its exclusive nanoseconds.
    pub fn times(&self, location: LocationId) -> impl Iterator<Item = (PathId, RegionId, u64)> {
        let rows = self.rows.get(&location).into_iter().flat_map(|rows| rows.iter());
        rows.filter_map(|row| Some((row.path, self.paths.region(row.path)?, row.exclusive_ns)))
    }

    /// The calls and the exclusive nanoseconds of a location, as a tree.
    pub fn tree<T: Default + Copy>(
        &self,
        location: LocationId,
        value: impl Fn(u64, u64) -> T,
    ) -> CallTree<T> {
        let (mut tree, mut nodes) = (CallTree::default(), Vec::new());
        for path in self.totals(location) {
            let node = tree.callee(path.caller.map_or(PathId::ROOT, |at| nodes[at]), path.region);
            tree[node] = value(path.calls, path.exclusive_ns);
            nodes.push(node);
        }
        tree
    }

    /// The paths that ran on a location, each after its caller.
    pub fn totals(&self, location: LocationId) -> Vec<PathTotal> {
        let Some(rows) = self.rows.get(&location) else { return Vec::new() };
        let (mut totals, mut positions) = (Vec::new(), vec![None; self.paths.values().len() + 1]);
        let mut ran = vec![false; positions.len()];
        for row in rows.iter() {
            let mut path = row.path;
            while !std::mem::replace(&mut ran[path.index()], true) {
                path = self.paths.caller(path);
            }
        }
        for path in (0..ran.len()).filter(|&index| ran[index]).map(PathId::from_index) {
            let Some(region) = self.paths.region(path) else { continue };
            let (caller, is_recursive) = (positions[self.paths.caller(path).index()], self.paths[path]);
            positions[path.index()] = Some(totals.len());
            totals.push(PathTotal {
                region,
                caller,
                is_recursive,
                calls: 0,
                inclusive_ns: 0,
                exclusive_ns: 0,
            });
        }
        for row in rows.iter() {
            let Some(position) = positions[row.path.index()] else { continue };
            let total = &mut totals[position];
            total.calls = total.calls.saturating_add(row.calls);
            total.exclusive_ns = total.exclusive_ns.saturating_add(row.exclusive_ns);
        }
        // From the end, so that a path has the time of all its callees before it passes its own on.
        for position in (0..totals.len()).rev() {
            let PathTotal { caller, inclusive_ns: callees_ns, exclusive_ns, .. } = totals[position];
            let inclusive_ns = callees_ns.saturating_add(exclusive_ns);
            totals[position].inclusive_ns = inclusive_ns;
            if let Some(caller) = caller {
                totals[caller].inclusive_ns = totals[caller].inclusive_ns.saturating_add(inclusive_ns);
            }
        }
        totals
    }
}
