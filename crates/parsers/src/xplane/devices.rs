//! Gives the devices and the threads of one host their ranks.
//!
//! One process drives all devices of a host. Where those meet in collectives they are peers, and each is a rank. A
//! thread then works for the device that it launches most work on. Otherwise the host is one rank.

use std::collections::BTreeMap;

use proftool_trace::{Location, LocationKind, Step};
use rustc_hash::FxHashMap;

use crate::problems::kinds;
use crate::store::{Nesting, Store, TrackId};

kinds! {
    DEVICES_AS_RANKS = note("devices_as_ranks", "the devices of a host meet in collectives, so each counts as a rank");
}

/// One launch in so many is looked at to tell which device a thread works for.
const LAUNCHES_PER_SAMPLE: u64 = 61;
/// The first launches of a thread are all looked at.
const FIRST_IDS: u64 = 1 << 14;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hardware {
    Gpu,
    Tpu,
    Cpu,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Device {
    pub(super) hardware: Hardware,
    pub(super) number: u32,
}

impl Device {
    /// The planes of a TPU's other cores have words after the number, and are no devices.
    pub(super) fn of_plane(name: &str) -> Option<Self> {
        let (hardware, number) = match name.strip_prefix("/device:")?.split_once(':')? {
            ("GPU", number) => (Hardware::Gpu, number),
            ("TPU", number) => (Hardware::Tpu, number),
            _ => return None,
        };
        Some(Self { hardware, number: number.parse().ok()? })
    }

    pub(super) fn cpu(number: i64) -> Option<Self> {
        Some(Self { hardware: Hardware::Cpu, number: number.try_into().ok()? })
    }
}

#[derive(Default)]
pub(super) struct Devices {
    tracks: Vec<(TrackId, Option<Device>)>,
    cpu_tracks: BTreeMap<Device, TrackId>,
    /// Those that have work, and whether any of it is a collective.
    communicates: BTreeMap<Device, bool>,
    /// By the device that marks them, or `None` for the host.
    steps: BTreeMap<Option<Device>, Vec<Step>>,
    launches: Vec<(TrackId, u64)>,
    launched_on: FxHashMap<u64, Device>,
}

fn is_sampled(launch: u64) -> bool {
    launch < FIRST_IDS || launch.is_multiple_of(LAUNCHES_PER_SAMPLE)
}

impl Devices {
    pub(super) fn add_track(&mut self, track: TrackId, device: Option<Device>) {
        self.tracks.push((track, device));
    }

    pub(super) fn cpu_track(&mut self, device: Device, store: &mut Store) -> TrackId {
        *self.cpu_tracks.entry(device).or_insert_with(|| {
            let mut location = Location::new(format!("CPU:{}", device.number), LocationKind::Stream, None);
            location.device = Some(device.number);
            let track = store.add_track(location, Nesting::Concurrent);
            self.tracks.push((track, Some(device)));
            track
        })
    }

    #[inline]
    pub(super) fn add_work(&mut self, device: Device, is_collective: bool, launch: Option<u64>) {
        *self.communicates.entry(device).or_default() |= is_collective;
        self.launched_on.extend(launch.filter(|&id| is_sampled(id)).map(|id| (id, device)));
    }

    pub(super) fn add_launch(&mut self, thread: TrackId, id: u64) {
        self.launches.extend(is_sampled(id).then_some((thread, id)));
    }

    pub(super) fn add_step(&mut self, device: Option<Device>, step: Option<Step>) {
        step.into_iter().for_each(|step| self.steps.entry(device).or_default().push(step));
    }

    pub(super) fn has_collectives(&self) -> bool {
        self.communicates.values().any(|&communicates| communicates)
    }

    /// Gives the ranks of the host that has this number among those of its run.
    pub(super) fn assign_ranks(self, host: u32, host_name: &str, store: &mut Store) -> Vec<u32> {
        let peers =
            Vec::from_iter(self.communicates.iter().filter(|(_, meets)| **meets).map(|(&device, _)| device));
        if peers.len() < 2 {
            self.tracks.iter().for_each(|&(track, _)| store.track_mut(track).location.rank = Some(host));
            self.add_steps(self.communicates.keys().next().copied(), host, store);
            return vec![host];
        }
        let ranks = BTreeMap::from_iter(
            peers.iter().copied().zip(host.saturating_mul(peers.len() as u32)..=u32::MAX),
        );
        let mut votes = FxHashMap::<TrackId, BTreeMap<Device, u64>>::default();
        for (thread, device) in
            self.launches.iter().filter_map(|(thread, id)| Some((thread, self.launched_on.get(id)?)))
        {
            *votes.entry(*thread).or_default().entry(*device).or_default() += 1;
        }
        for &(track, device) in &self.tracks {
            let served = || Some(*votes.get(&track)?.iter().max_by_key(|(_, count)| **count)?.0);
            store.track_mut(track).location.rank =
                device.or_else(served).and_then(|device| ranks.get(&device).copied());
        }
        for (&device, &rank) in &ranks {
            self.add_steps(Some(device), rank, store);
            store
                .problems
                .add(DEVICES_AS_RANKS, || format!("rank {rank} is device {} of {host_name}", device.number));
        }
        ranks.into_values().collect()
    }

    /// A host runs ahead of its devices, so a device's own steps are the better ones.
    fn add_steps(&self, device: Option<Device>, rank: u32, store: &mut Store) {
        let steps = self.steps.get(&device).or(self.steps.get(&None)).into_iter().flatten();
        store.steps.extend(steps.map(|step| Step { rank: Some(rank), ..step.clone() }));
    }
}
