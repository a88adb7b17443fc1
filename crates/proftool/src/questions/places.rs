//! Names a place in a program, by the innermost function that is the user's.

use proftool_trace::{Definitions, Region, RegionId, RegionKind};

use crate::output::shorten_name;

/// A longer name would bury the sentence around it.
const NAME_WIDTH: usize = 80;
pub(super) const OUTSIDE: &str = "<outside any region>";

#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) region: RegionId,
    pub(super) file: &'a str,
    pub(super) line: u32,
    pub(super) function: &'a str,
}

#[derive(Clone, Copy)]
pub(crate) struct Places<'a> {
    pub(super) definitions: &'a Definitions,
    pub(super) is_users: &'a (dyn Fn(&Region) -> bool + Send + Sync),
}

impl<'a> Places<'a> {
    pub(super) fn names(&self, path: &[RegionId]) -> Vec<&'a str> {
        path.iter().map(|&region| self.definitions[region].name.as_str()).collect()
    }

    pub(super) fn source(&self, path: &[RegionId]) -> Option<Source<'a>> {
        path.iter().rev().find_map(|&id| {
            let region = &self.definitions[id];
            let (file, line) = (region.file.as_deref()?, region.line?);
            // A Python frame is named `file(line): function`.
            let function = match region.kind {
                RegionKind::Frame if (self.is_users)(region) => region.name.rsplit("): ").next()?,
                RegionKind::Work => &region.name,
                _ => return None,
            };
            Some(Source { region: id, file, line, function })
        })
    }

    /// The region that stands for a path: its last, unless that is a frame of a library.
    pub(super) fn named(&self, path: &[RegionId]) -> Option<RegionId> {
        let last = *path.last()?;
        let users = self.source(path).filter(|_| self.definitions[last].kind == RegionKind::Frame);
        Some(users.map_or(last, |source| source.region))
    }

    /// `` `solve` (solver.c:120)``, or `` `aten::mm` under `forward` (model.py:12)``.
    pub(crate) fn describe(&self, path: &[RegionId]) -> String {
        let Some(&last) = path.last() else { return "code outside any region".into() };
        let name = shorten_name(&self.definitions[last].name, NAME_WIDTH);
        let Some(Source { region, file, line, function }) = self.source(path) else {
            return format!("`{name}`");
        };
        let (file, function) =
            (file.rsplit(['/', '\\']).next().unwrap_or(file), shorten_name(function, NAME_WIDTH));
        match self.definitions[last].kind {
            _ if region == last && function.contains(file) => format!("`{function}`"),
            _ if region == last => format!("`{function}` ({file}:{line})"),
            RegionKind::Frame => format!("`{function}` ({file}:{line}, which calls `{name}`)"),
            _ => format!("`{name}` under `{function}` ({file}:{line})"),
        }
    }

    /// `` in `MPI_Recv` ``, with its leading space.
    pub(super) fn in_call(&self, region: Option<RegionId>) -> String {
        region.map_or(" outside any call".into(), |region| format!(" in {}", self.describe(&[region])))
    }
}
