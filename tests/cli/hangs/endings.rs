//! Traces that end with calls open.

use proftool_trace::{
    Cursor, Definitions, Error, Flow, Location, LocationId, LocationKind, Region, RegionId, RegionKind,
    Selection, Sink, Source, Spill,
};

const MS: i64 = 1_000_000;

/// Each rank enters one region and never leaves it.
struct Open {
    definitions: Definitions,
    regions: Vec<RegionId>,
    end_ns: i64,
}

impl Source for Open {
    fn definitions(&self) -> &Definitions {
        &self.definitions
    }

    fn cursor(&self, location: LocationId) -> Result<Box<dyn Cursor + '_>, Error> {
        Ok(Box::new(move |sink: &mut Sink<'_>| {
            sink.record(0);
            sink.enter(self.regions[location.index()]);
            sink.record(self.end_ns);
            Ok(Flow::Finished)
        }))
    }
}

/// The culprits, if there is a hang.
fn hang(names: &[&str], end_ns: i64) -> Option<Vec<u32>> {
    let (mut definitions, mut regions) = (Definitions::new("open"), Vec::new());
    definitions.has_peer_ranks = true;
    for (rank, &name) in (0..).zip(names) {
        let kind = if name == "work" { RegionKind::Work } else { RegionKind::Communication };
        let region = definitions.add_region(Region::new(name, kind));
        definitions.collective_regions.extend((name == "barrier").then_some(region));
        definitions.add_location(Location::new("thread", LocationKind::Thread, Some(rank)));
        regions.push(region);
    }
    let trace = Open { definitions, regions, end_ns };
    let summary =
        proftool_analysis::summary(&trace, &Selection::default(), &Spill::new(u64::MAX), &|_, _| {});
    let mut findings = summary.unwrap().output.findings.into_iter();
    findings.find(|finding| finding.kind.name() == "hang").map(|finding| finding.ranks)
}

#[test]
fn open_regions_alone_are_no_hang() {
    assert_eq!(hang(&["work", "work"], 60_000 * MS), None);
    assert_eq!(hang(&["barrier", "receive", "work"], 20 * MS), None);
}

#[test]
fn long_open_calls_lead_to_their_root_or_cycle() {
    assert_eq!(hang(&["barrier", "receive", "work"], 60_000 * MS), Some(vec![2]));
    assert_eq!(hang(&["barrier", "receive", "receive"], 60_000 * MS), Some(vec![1, 2]));
}
