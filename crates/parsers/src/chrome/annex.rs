//! Reads what `proftool convert` states beside the events that it writes for viewers.

use proftool_annex::json::{ANNEX, Communication, EventAnnex, FileAnnex, Turn as StoredTurn};
use proftool_annex::{Annex, LOSSY_CONVERSION, MAX_NS, StoredProblem};
use proftool_trace::{Direction, GroupId, Link};

use super::json::Event;
use super::reader::Reader;
use crate::problems::UNREADABLE_ANNEX;
use crate::store::{Span, TrackId, Turn};

/// A file that has an annex. All that other files leave to be guessed from names, it states.
pub(super) struct Export {
    pub(super) annex: Annex,
    /// What the groups of the annex have become in the store.
    groups: Vec<GroupId>,
}

impl Reader<'_> {
    /// Takes a member of the outer object that holds an annex.
    pub(super) fn add_file_annex(&mut self, key: &[u8], value: &[u8], offset: u64) {
        let read = if key != ANNEX.as_bytes() {
            serde_json::from_slice::<Vec<StoredProblem>>(value)
                .map(|problems| self.store.problems.append(StoredProblem::restore(&problems)))
        } else if self.export.is_some() {
            Ok(())
        } else if self.has_events {
            serde_json::from_slice(value).map(|annex| self.late_annex = Some(annex))
        } else {
            serde_json::from_slice(value).map(|annex| self.begin_export(annex))
        };
        if read.is_err() {
            self.place.report_at(self.store, UNREADABLE_ANNEX, offset);
        }
    }

    pub(super) fn begin_export(&mut self, FileAnnex { origin_epoch_ns, trace: annex, regions }: FileAnnex) {
        for region in regions.into_iter().map(|region| region.restore()) {
            let id = self.store.region_named(&region.name, region.kind);
            *self.store.region_mut(id) = region;
        }
        self.header.base_ns = origin_epoch_ns;
        self.store.settled_steps.extend(annex.steps(0));
        let groups =
            (0..).zip(annex.groups()).map(|(id, group)| self.store.numbered_group(id, group)).collect();
        self.export = Some(Export { annex, groups });
    }

    /// The annex of an event, if it has one that can be used.
    #[inline]
    pub(super) fn annex_of(&mut self, event: &Event, bytes: &[u8]) -> Option<EventAnnex> {
        let text = self.export.as_ref().map(|_| event.annex.of(bytes)).filter(|text| !text.is_empty())?;
        serde_json::from_slice(text)
            .inspect_err(|_| self.place.report(self.store, UNREADABLE_ANNEX, event))
            .ok()
    }

    /// Adds the links that come later than the start of a call, and gives the others.
    pub(super) fn add_later_links(&mut self, track: TrackId, start: i64, annex: &EventAnnex) -> Vec<Link> {
        let mut at_start = Vec::new();
        for &(link, delay_ns) in &annex.links {
            match delay_ns {
                0 => at_start.push(link.restore()),
                _ => self.store.link(
                    track,
                    start.saturating_add_unsigned(delay_ns).min(MAX_NS),
                    link.restore(),
                ),
            }
        }
        at_start
    }

    /// Adds what an instant stands for.
    pub(super) fn add_annexed_instant(
        &mut self,
        track: TrackId,
        time: i64,
        annex: EventAnnex,
        event: &Event,
        bytes: &[u8],
    ) {
        for link in self.add_later_links(track, time, &annex) {
            self.store.link(track, time, link);
        }
        let (store, turn) = (&mut *self.store, annex.turn.map(turn));
        match annex.is {
            None => {}
            Some(Communication::Send(it)) => store.message(track, time, turn, it.restore(Direction::Send)),
            Some(Communication::Receive(it)) => {
                store.message(track, time, turn, it.restore(Direction::Receive))
            }
            Some(Communication::Request(it)) => store.request(track, time, turn, it.restore()),
            Some(Communication::Collective(it)) => {
                let groups = self.export.as_ref().map_or(&[][..], |export| &export.groups);
                match it.restore(event.name.of(bytes), groups) {
                    Some(collective) => store.collective(track, time, turn, collective),
                    None => self.place.report(store, UNREADABLE_ANNEX, event),
                }
            }
        }
    }

    /// Takes the metadata event that ends a thread, which says that it exists even if it has no events.
    pub(super) fn add_extent(&mut self, annex: &EventAnnex, event: &Event, bytes: &[u8]) {
        let thread = self.tracks.thread(event, event.tid.0, bytes);
        let track = self.tracks.point_track(thread, self.store);
        self.store.track_mut(track).is_kept_if_empty = true;
        for time in annex.extent.into_iter().flat_map(<[i64; 2]>::from) {
            let time = time.clamp(-MAX_NS, MAX_NS);
            self.times.add(time, None);
            self.store.count(track, time);
        }
    }

    /// Reports an export whose messages or collectives are only pictures, as release 0.1.0 wrote them.
    pub(super) fn report_missing_annex(&mut self) {
        if self.export.is_none() && self.has_pictured_communication {
            self.store.problems.add(LOSSY_CONVERSION, || {
                format!(
                    "{} shows messages or collectives but has no annex that matches them; proftool 0.1.0 wrote none",
                    self.place.file
                )
            });
        }
    }
}

/// `span`, with what the annex of its event adds.
pub(super) fn annexed<'a>(span: Span<'a>, annex: &EventAnnex, links: &'a [Link]) -> Span<'a> {
    Span { links, turn: annex.turn.map(turn), ..span }
}

fn turn(StoredTurn { number, depth }: StoredTurn) -> Turn {
    Turn { number, depth }
}
