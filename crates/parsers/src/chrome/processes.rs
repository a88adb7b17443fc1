//! What the processes of one file are: ranks, devices, or only the rows of a viewer.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::locations::Dialect;
use super::roles::Role;
use super::tracks::{Process, Tracks};
use crate::ranks::rank_in;

/// The axes of SGLang's labels, such as `[TP01-PP00]`, from the one that changes slowest between ranks.
const AXES: [&str; 4] = ["PP", "DP", "TP", "EP"];

impl Tracks {
    /// The positions of the processes that have events, in the order of their ids.
    fn used_processes(&self) -> Vec<usize> {
        let mut is_used = vec![false; self.processes.len()];
        for thread in &self.threads {
            is_used[thread.process] |=
                thread.early_track.is_some() || thread.tracks.iter().any(Option::is_some);
        }
        self.process_of.values().copied().filter(|&process| is_used[process]).collect()
    }

    /// Gives all processes the rank of their file.
    pub(super) fn assign_rank(&mut self, rank: Option<u32>) {
        self.processes.iter_mut().for_each(|process| process.rank = rank);
    }

    /// Gives the processes the ranks that a tool wrote into their ids or names when it merged the files of a
    /// job. False, and no change, unless they name several.
    pub(super) fn assign_merged_ranks(&mut self) -> bool {
        let places = Vec::from_iter(self.processes.iter().map(Process::place_in_job));
        let distinct = BTreeSet::from_iter(self.used_processes().into_iter().filter_map(|at| places[at]));
        if distinct.len() < 2 {
            return false;
        }
        // With one axis that tells them all apart, its numbers are the ranks, even if some ranks are absent.
        let tensor_ranks = BTreeSet::from_iter(distinct.iter().map(|place| place[TENSOR_AXIS]));
        let rank = |place: &Place, position| match tensor_ranks.len() == distinct.len() {
            true => place[TENSOR_AXIS],
            false => position,
        };
        let ranks = BTreeMap::from_iter(distinct.iter().zip(0..).map(|(place, at)| (place, rank(place, at))));
        for (process, place) in self.processes.iter_mut().zip(places) {
            process.rank = place.and_then(|place| ranks.get(&place).copied());
        }
        true
    }

    /// Numbers the processes of a file from no known framework, if they are copies of one program. Otherwise
    /// they are parts of one rank, as a browser's processes are.
    pub(super) fn assign_ranks_by_process(&mut self, has_tensor_rows: bool) {
        let used = self.used_processes();
        let letters = |&at: &usize| self.processes[at].name.replace(|c: char| !c.is_alphabetic(), "");
        let are_alike =
            BTreeSet::from_iter(used.iter().map(letters).filter(|name| !name.is_empty())).len() <= 1;
        self.shares_one_rank = used.len() > 1 && (has_tensor_rows || !are_alike);
        for (number, process) in (0..).zip(used) {
            self.processes[process].rank = Some(if self.shares_one_rank { 0 } else { number });
        }
    }

    pub(super) fn ranks(&self) -> BTreeSet<u32> {
        self.processes.iter().filter_map(|process| process.rank).collect()
    }
}

/// A rank's number on each of the [`AXES`].
type Place = [u32; AXES.len()];
const TENSOR_AXIS: usize = 2;

impl Process {
    /// From an id such as `[TP01-DP00] 4711`, or from `rank 3` in the id or the name.
    fn place_in_job(&self) -> Option<Place> {
        let mut place = Place::default();
        let label = self.pid_text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let numbers = label.into_iter().flat_map(|(label, _)| label.split('-')).filter_map(|part| {
            let axis = AXES.iter().position(|axis| part.starts_with(axis))?;
            Some((axis, part[AXES[axis].len()..].parse::<u32>().ok()?))
        });
        if numbers.map(|(axis, number)| place[axis] = number).count() == 0 {
            place[TENSOR_AXIS] =
                rank_in(Path::new(&self.pid_text)).or_else(|| rank_in(Path::new(&self.name)))?;
        }
        Some(place)
    }

    /// The number of the device, for a process that has streams.
    pub(super) fn device(&self, dialect: Dialect) -> Option<u32> {
        let after = |kind| self.name.rsplit_once(kind).map(|(_, rest)| rest);
        let number = match (self.role, dialect) {
            (Role::TensorFlowDevice, _) => after("GPU:").or(after("TPU:")).or(after("gpu:"))?,
            // Kineto's id is the device's number. A merge puts a label before it.
            (_, Dialect::Kineto) => self.pid_text.rsplit(' ').next()?,
            _ => return None,
        };
        number.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    }
}

/// Horovod gives each tensor a process, in which it first negotiates the tensor's collective.
pub(super) fn is_of_tensor_row(span_name: &[u8]) -> bool {
    span_name.starts_with(b"NEGOTIATE_")
}
