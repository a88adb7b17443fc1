//! An XPlane profile of JAX on GPUs, with a launching thread for each device.

use super::{Launched, Training};

const EPOCH_NS: i64 = 1_700_000_000_000_000_000;
const PROGRAM: i64 = 5;
/// The names of stats, whose ids count from 1.
const STATS: [&str; 8] = [
    "correlation_id",
    "hlo_op",
    "program_id",
    "step_num",
    "Hlo Proto",
    "profile_start_time",
    "profile_stop_time",
    "dot.1",
];
/// The same for events.
const EVENTS: [&str; 4] =
    ["gemm_kernel", "ncclDevKernel_AllReduce_Sum_f32_RING_LL", "cuLaunchKernel", "train"];

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    fn number(self, field: u64, value: i64) -> Self {
        self.varint(field << 3).varint(value as u64)
    }

    fn bytes(self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        let mut message = self.varint(field << 3 | 2).varint(bytes.as_ref().len() as u64);
        message.0.extend(bytes.as_ref());
        message
    }

    fn each(self, field: u64, parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(self, |message, part| message.bytes(field, part.0))
    }
}

fn new() -> Message {
    Message::default()
}

fn stat(name: &str) -> Message {
    new().number(1, 1 + STATS.iter().position(|known| *known == name).expect("a listed stat") as i64)
}

fn event(id: i64, [start, end]: [i64; 2], stats: impl IntoIterator<Item = Message>) -> Message {
    new().number(1, id).number(2, 1000 * start).number(3, 1000 * (end - start)).each(4, stats)
}

fn plane(name: &str, lines: impl IntoIterator<Item = Message>, events: &[&str]) -> Message {
    let entries = |names: &[&str]| {
        Vec::from_iter(
            (1..)
                .zip(names)
                .map(|(id, name)| new().number(1, id).each(2, [new().number(1, id).bytes(2, name)])),
        )
    };
    new().bytes(2, name).each(3, lines).each(4, entries(events)).each(5, entries(&STATS))
}

/// `dot.1` comes from line 12 of `/opt/job/model.py`, in `forward`.
fn programs() -> Message {
    let origin = new().bytes(2, "jit(step)/dot_general").number(15, 1);
    let instruction = new().bytes(1, "dot.1").bytes(2, "dot").each(7, [origin]);
    let place = new().number(1, 1).number(2, 1).number(3, 12);
    let stacks = new()
        .bytes(1, "/opt/job/model.py")
        .bytes(2, "forward")
        .each(3, [place])
        .each(4, [new().number(1, 1)]);
    let program = new().each(1, [new().each(3, [new().each(2, [instruction])]).each(17, [stacks])]);
    let metadata = new()
        .number(1, PROGRAM)
        .bytes(2, format!("jit_step({PROGRAM})"))
        .each(5, [stat("Hlo Proto").bytes(6, program.0)]);
    plane("/host:metadata", [], &[]).each(4, [new().number(1, PROGRAM).each(2, [metadata])])
}

/// The file of one of a run's hosts. Each capture starts a millisecond before that of the host before it.
pub fn file(training: &Training, host: i64) -> Vec<u8> {
    let zero = (1 + host) * 1_000_000;
    let line = |id, name: &str| new().number(1, id).bytes(2, name).number(3, zero);
    let work = |device| training.work(host * training.devices + device);
    let stats = |device: i64, work: &Launched| {
        let operation = [stat("hlo_op").number(7, STATS.len() as i64), stat("program_id").number(4, PROGRAM)];
        let operation = work.position.map(|_| operation).into_iter().flatten();
        [stat("correlation_id").number(3, work.id * training.devices + device)].into_iter().chain(operation)
    };
    let devices = (0..training.devices).map(|device| {
        let kernels =
            work(device).map(|it| event(it.position.map_or(2, |_| 1), it.kernel, stats(device, &it)));
        plane(&format!("/device:GPU:{device}"), [line(13, "Stream #13(Compute)").each(4, kernels)], &EVENTS)
    });
    let threads = (0..training.devices).map(|device| {
        let launches = work(device).map(|it| event(3, it.launch, stats(device, &it)));
        line(100 + device, &format!("py_xla_execute/{device}")).each(4, launches)
    });
    let steps =
        training.step_times().zip(0..).map(|(time, step)| event(4, time, [stat("step_num").number(4, step)]));
    let host_plane = plane("/host:CPU", threads.chain([line(1, "python").each(4, steps)]), &EVENTS);
    let times = [("profile_start_time", -zero), ("profile_stop_time", training.steps * training.step_ns())];
    let environment = plane("Task Environment", [], &[])
        .each(6, times.map(|(name, ns)| stat(name).number(3, EPOCH_NS + ns)));
    new().each(1, devices.chain([programs(), host_plane, environment])).bytes(4, format!("node{host}")).0
}
