//! Turns enters and leaves into a row for each call, in the order of the enters.
//!
//! A row is complete only when its call ends, so rows wait in a window. A call that is still open when the
//! window is written is late: it follows all the other rows of its location.

use proftool_dataset::rows::Span;
use proftool_dataset::{Error, TableWriter, Text};
use proftool_trace::{Definitions, RegionId};

/// In rows. A larger window makes fewer calls late, and takes more memory on each thread.
const WINDOW: usize = 1 << 15;

/// What the locations of a part share about each region.
pub(super) struct Regions<'a> {
    definitions: &'a Definitions,
    names: Vec<Option<Text>>,
    open_calls: Vec<u32>,
}

impl<'a> Regions<'a> {
    pub(super) fn new(definitions: &'a Definitions) -> Self {
        let count = definitions.regions().len();
        Self { definitions, names: vec![None; count], open_calls: vec![0; count] }
    }

    #[inline]
    pub(super) fn name(&mut self, region: RegionId) -> Text {
        self.names[region.index()]
            .get_or_insert_with(|| self.definitions[region].name.as_str().into())
            .clone()
    }
}

#[derive(Clone, Copy)]
struct Call {
    id: u64,
    parent: Option<u64>,
    region: RegionId,
    depth: u32,
    is_recursive: bool,
    start_ns: i64,
    duration_ns: u64,
    children_ns: u64,
}

pub(super) struct Spans {
    rank: Option<u32>,
    location: u64,
    /// Each with the number of calls that began before it.
    open: Vec<(u64, Call)>,
    window: Vec<Option<Call>>,
    before_window: u64,
    late: Vec<Call>,
}

impl Spans {
    pub(super) fn new(rank: Option<u32>, location: u64) -> Self {
        Self { rank, location, open: Vec::new(), window: Vec::new(), before_window: 0, late: Vec::new() }
    }

    /// The id of the innermost open call.
    #[inline]
    pub(super) fn current(&self) -> Option<u64> {
        self.open.last().map(|(_, call)| call.id)
    }

    pub(super) fn current_start(&self) -> Option<i64> {
        self.open.last().map(|(_, call)| call.start_ns)
    }

    #[inline]
    pub(super) fn enter(&mut self, id: u64, start_ns: i64, region: RegionId, regions: &mut Regions<'_>) {
        let (parent, depth) = (self.current(), self.open.len() as u32);
        let is_recursive = regions.open_calls[region.index()] > 0;
        regions.open_calls[region.index()] += 1;
        let call = Call { id, parent, region, depth, is_recursive, start_ns, duration_ns: 0, children_ns: 0 };
        self.open.push((self.before_window + self.window.len() as u64, call));
        self.window.push(None);
    }

    #[inline]
    pub(super) fn leave(
        &mut self,
        time: i64,
        regions: &mut Regions<'_>,
        table: &mut TableWriter<Span>,
    ) -> Result<(), Error> {
        let Some((number, mut call)) = self.open.pop() else { return Ok(()) };
        regions.open_calls[call.region.index()] -= 1;
        call.duration_ns = time.abs_diff(call.start_ns);
        if let Some((_, caller)) = self.open.last_mut() {
            caller.children_ns += call.duration_ns;
        }
        match number.checked_sub(self.before_window) {
            Some(slot) => self.window[slot as usize] = Some(call),
            None => self.late.push(call),
        }
        if self.window.len() < WINDOW { Ok(()) } else { self.write_window(regions, table) }
    }

    /// Gives the number of late calls.
    pub(super) fn finish(
        mut self,
        regions: &mut Regions<'_>,
        table: &mut TableWriter<Span>,
    ) -> Result<u64, Error> {
        self.late.sort_unstable_by_key(|call| call.id);
        self.window.extend(self.late.iter().copied().map(Some));
        self.write_window(regions, table)?;
        Ok(self.late.len() as u64)
    }

    #[inline(never)]
    fn write_window(
        &mut self,
        regions: &mut Regions<'_>,
        table: &mut TableWriter<Span>,
    ) -> Result<(), Error> {
        self.before_window += self.window.len() as u64;
        self.window.drain(..).flatten().try_for_each(|call| {
            table.push(Span {
                rank: self.rank,
                location: self.location,
                id: call.id,
                name: regions.name(call.region),
                start_ns: call.start_ns,
                duration_ns: call.duration_ns,
                exclusive_ns: call.duration_ns - call.children_ns,
                depth: call.depth,
                parent: call.parent,
                is_recursive: call.is_recursive,
            })
        })
    }
}
