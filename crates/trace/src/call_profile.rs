//! A profile by call path, for an input that holds sums and no events.

use std::collections::BTreeMap;
use std::iter::successors;

use crate::{CallTree, LocationId, PathId, RegionId};

/// The calls and the time of each call path on each location. Analyses add it to what they find in events.
#[derive(Clone, Debug, Default)]
pub struct CallProfile {
    /// The value says whether a path's region is among its callers too.
    paths: CallTree<bool>,
    rows: BTreeMap<usize, Vec<Row>>,
}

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
        let mut callers = successors(Some(caller), |&path| Some(self.paths.caller(path)))
            .map_while(|path| self.paths.region(path));
        let is_recursive = callers.any(|outer| outer == region);
        let path = self.paths.callee(caller, region);
        self.paths[path] = is_recursive;
        path
    }

    /// Adds to the figures of a [`path`](Self::path) on a location.
    pub fn add(&mut self, location: LocationId, path: PathId, calls: u64, exclusive_ns: u64) {
        if calls > 0 || exclusive_ns > 0 {
            self.rows.entry(location.index()).or_default().push(Row { path, calls, exclusive_ns });
        }
    }

    /// Whether no location has any figures.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The paths that ran on a location, each after its caller.
    pub fn totals(&self, location: LocationId) -> Vec<PathTotal> {
        let Some(rows) = self.rows.get(&location.index()) else { return Vec::new() };
        let (mut totals, mut positions) = (Vec::new(), vec![None; self.paths.values().len() + 1]);
        let mut ran = vec![false; positions.len()];
        for row in rows {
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
        for row in rows {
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
