//! The benchmark's trace: 200 regions nested five deep at random, with sends and receives.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use proftool_otf2::{CommRef, Event, RegionRef, WriteOptions};

const ENTER: u8 = 0;
const LEAVE: u8 = 1;
const SEND: u8 = 2;
const RECEIVE: u8 = 3;

const REGIONS: u64 = 200;
const MAX_DEPTH: usize = 5;
const MESSAGE_PERCENT: u64 = 14;

/// One event: its kind, its region or peer, and the ticks since the event before, little-endian.
type Step = [u8; 4];

/// Draws a number below its argument, in a sequence that is the same on every run.
pub fn random_numbers() -> impl FnMut(u64) -> u64 {
    let mut state = 0x9E37_79B9_7F4A_7C15u64;
    move |bound| {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        (state >> 16) % bound
    }
}

/// What each location does, drawn beforehand so that no writer is timed drawing it.
pub struct Plan {
    /// Each is the one thread of a rank.
    pub locations: u64,
    /// The same number of steps for each location, one location after another.
    steps: Vec<Step>,
    /// The steps as a file, for the C driver.
    pub file: PathBuf,
}

impl Plan {
    /// Draws a plan, always the same one, and keeps it in `folder`.
    pub fn new(folder: &Path, locations: u64, events: usize) -> Result<Self> {
        let mut random = random_numbers();
        let mut steps = Vec::with_capacity(events);
        let mut open = Vec::new();
        for left in (0..locations).flat_map(|_| (1..=events / locations as usize).rev()) {
            let (kind, operand) = if left > open.len()
                && (left == open.len() + 1 || random(100) < MESSAGE_PERCENT)
            {
                ([SEND, RECEIVE][random(2) as usize], random(locations.min(256)) as u8)
            } else if left > open.len() && (open.is_empty() || (open.len() < MAX_DEPTH && random(2) == 0)) {
                open.push(random(REGIONS) as u8);
                (ENTER, open[open.len() - 1])
            } else {
                (LEAVE, open.pop().unwrap_or(0))
            };
            let [low, high] = (1 + random(2000) as u16).to_le_bytes();
            steps.push([kind, operand, low, high]);
        }
        let file = folder.join(format!("plan-{locations}-{events}"));
        fs::write(&file, steps.as_flattened())?;
        Ok(Self { locations, steps, file })
    }

    /// Writes the plan as `folder/traces.otf2`.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let mut archive = WriteOptions::new().create(folder.join("traces.otf2"))?;
        for region in 0..REGIONS {
            archive.region(&format!("region_{region}"))?;
        }
        let (comm, tag, length) = (CommRef(0), 42, 4096);
        let mut ranks = Vec::new();
        for steps in self.steps.chunks(self.steps.len() / self.locations as usize) {
            let process = archive.process("rank")?;
            let mut writer = archive.thread("main", process)?;
            let mut time = 0;
            for &[kind, operand, low, high] in steps {
                time += u64::from(u16::from_le_bytes([low, high]));
                match (kind, operand.into()) {
                    (ENTER, region) => writer.enter(time, RegionRef(region))?,
                    (LEAVE, region) => writer.leave(time, RegionRef(region))?,
                    (SEND, receiver) => writer.write(time, Event::MpiSend { receiver, comm, tag, length })?,
                    (_, sender) => writer.write(time, Event::MpiRecv { sender, comm, tag, length })?,
                }
            }
            ranks.push(writer.location());
            writer.finish()?;
        }
        archive.mpi_world(ranks)?;
        archive.finish()?;
        Ok(())
    }
}
