//! Calls and times by call path.

use std::cmp::Reverse;

use proftool_trace::{
    Batch, CallTree, CallTreeBuilder, Definitions, EventKind, LocationId, LocationKind, Pass, PathId,
    RegionId,
};

use crate::Times;

/// A region, as reached through one chain of callers. Each level of a recursion is a path of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallPath {
    /// The innermost region.
    pub region: RegionId,
    /// The position of the calling path in the tree's list.
    pub parent: Option<usize>,
    /// The number of callers.
    pub depth: usize,
    /// The sums over all locations.
    pub times: Times,
}

#[derive(Default)]
pub(crate) struct Tree(CallTree<Times>);

impl Tree {
    /// Lists the paths depth first, the costliest child first.
    pub(crate) fn into_paths(self, definitions: &Definitions) -> Vec<CallPath> {
        let paths = self
            .0
            .depth_first(|region, times| Some((Reverse(times.inclusive_ns), &definitions[region].name)));
        let mut callers = Vec::new();
        let path = |(at, (depth, region, times))| {
            callers.truncate(depth);
            let parent = callers.last().copied();
            callers.push(at);
            CallPath { region, parent, depth, times }
        };
        paths.into_iter().enumerate().map(path).collect()
    }
}

pub(crate) struct TreePass<'a>(pub(crate) &'a Definitions);

pub(crate) struct TreeState {
    /// The inclusive times do not have those of the callees yet.
    calls: CallTreeBuilder<Times>,
    is_derived: bool,
}

impl Pass for TreePass<'_> {
    type State = TreeState;
    type Output = Tree;

    fn begin(&self, location: LocationId) -> TreeState {
        let is_derived = self.0[location].kind == LocationKind::Derived;
        let mut calls = CallTreeBuilder::default();
        calls.tree = self.0.call_profile.tree(location, |calls, ns| Times {
            calls,
            inclusive_ns: ns,
            exclusive_ns: ns,
        });
        TreeState { calls, is_derived }
    }

    fn consume(&self, TreeState { calls, is_derived }: &mut TreeState, batch: &Batch) {
        if *is_derived {
            return;
        }
        for event in batch.events() {
            let (EventKind::Enter(region) | EventKind::Leave(region)) = event.kind else { continue };
            let leaves = matches!(event.kind, EventKind::Leave(_));
            if let Some((times, ns)) = calls.advance(event.time) {
                *times += Times { calls: leaves.into(), inclusive_ns: ns, exclusive_ns: ns };
            }
            if leaves { calls.leave() } else { calls.enter(region, usize::MAX) }
        }
    }

    fn finish(&self, state: TreeState) -> Tree {
        let mut tree = state.calls.tree;
        tree.add_to_callers(|caller, callee| {
            caller.inclusive_ns = caller.inclusive_ns.saturating_add(callee.inclusive_ns);
        });
        // The root is no call, and its sum over all locations could overflow.
        tree[PathId::ROOT] = Times::default();
        Tree(tree)
    }

    fn merge(&self, mut left: Tree, right: Tree) -> Tree {
        left.0.merge(right.0, |sum, times| *sum += times);
        left
    }
}

#[cfg(test)]
mod tests {
    use proftool_trace::{Cursor, Error, Flow, Location, Region, RegionKind, Selection, Sink, Source};

    use super::*;
    use crate::{Profile, ProfileOptions, profile};

    struct NoEvents(Definitions);

    impl Source for NoEvents {
        fn definitions(&self) -> &Definitions {
            &self.0
        }

        fn cursor(&self, _: LocationId) -> Result<Box<dyn Cursor + '_>, Error> {
            Ok(Box::new(|_: &mut Sink<'_>| Ok(Flow::Finished)))
        }
    }

    /// On both ranks `main` calls `solve`. On rank 1, `solve` also calls itself.
    fn profile_of(selection: &Selection) -> Result<Profile, Error> {
        let mut definitions = Definitions::new("profile");
        let [main, solve] =
            ["main", "solve"].map(|name| definitions.add_region(Region::new(name, RegionKind::Work)));
        let [first, second] = [0, 1]
            .map(|rank| definitions.add_location(Location::new("thread", LocationKind::Thread, Some(rank))));
        let table = &mut definitions.call_profile;
        let main = table.path(PathId::ROOT, main);
        let outer = table.path(main, solve);
        let inner = table.path(outer, solve);
        table.set(first, [(main, 1, 5), (outer, 2, 20), (inner, 0, 0)]);
        table.set(second, [(inner, 4, 300), (outer, 2, 40), (main, 1, 7)]);
        let options = ProfileOptions { has_tree: true, ..ProfileOptions::default() };
        Ok(profile(&NoEvents(definitions), selection, &options, &|_, _| {})?.output)
    }

    fn figures(times: Times) -> [u64; 3] {
        [times.calls, times.inclusive_ns, times.exclusive_ns]
    }

    #[test]
    fn a_profile_with_no_events_has_regions_and_a_tree() {
        let all = profile_of(&Selection::default()).unwrap();
        assert_eq!(
            Vec::from_iter(all.regions.iter().map(|row| figures(row.total))),
            [[8, 360, 360], [2, 372, 12]]
        );
        assert_eq!(all.regions[0].spread.map(|spread| (spread.max_rank, spread.max_ns)), Some((1, 340)));
        let tree = Vec::from_iter(all.tree.iter().map(|path| (path.depth, figures(path.times))));
        assert_eq!(tree, [(0, [2, 372, 12]), (1, [4, 360, 60]), (2, [4, 300, 300])]);
    }

    #[test]
    fn a_profile_with_no_events_can_be_cut_by_rank_but_not_by_time() {
        let mut selection = Selection::default();
        selection.ranks = vec![0..=0];
        let one = profile_of(&selection).unwrap();
        assert_eq!((one.total_ns(), one.tree.len()), (25, 2));
        selection.end_ns = Some(10);
        assert!(profile_of(&selection).unwrap_err().to_string().contains("no events"));
    }
}
