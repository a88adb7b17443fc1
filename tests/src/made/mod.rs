//! Writers of other tools' formats, for inputs with planted figures. The tests, the fuzzer and the benchmarks use them.

pub mod cube;
pub mod nsight;
pub mod xplane;

/// A training run on devices. In each step a device runs its kernels one after another, and then all meet in an
/// all-reduce. The host launches a step's work at its start.
#[derive(Clone, Copy)]
pub struct Training {
    /// The devices of one file.
    pub devices: i64,
    /// The steps.
    pub steps: i64,
    /// The compute kernels of a step.
    pub kernels: i64,
    /// The device whose kernels take twice as long, counted over all files.
    pub slow_device: Option<i64>,
}

/// The length of a compute kernel on a device that is not slow.
pub const KERNEL_NS: i64 = 100_000;
/// The length of an all-reduce once all are there.
pub const TRANSFER_NS: i64 = 10_000;
/// The time from one launch to the next, and from the start of a step to its first kernel.
const LAUNCH_NS: i64 = 3_000;

/// A kernel and its launch.
struct Launched {
    id: i64,
    launch: [i64; 2],
    kernel: [i64; 2],
    /// Its position among the compute kernels of its step, or `None` for the all-reduce.
    position: Option<i64>,
}

impl Training {
    fn kernel_ns(&self, device: Option<i64>) -> i64 {
        if device.is_some() && device == self.slow_device { 2 * KERNEL_NS } else { KERNEL_NS }
    }

    fn step_ns(&self) -> i64 {
        LAUNCH_NS + self.kernels * self.kernel_ns(self.slow_device) + TRANSFER_NS
    }

    /// The start and the end of each step, from the start of the run.
    fn step_times(&self) -> impl Iterator<Item = [i64; 2]> {
        (0..self.steps).map(|step| [step, step + 1].map(|step| step * self.step_ns()))
    }

    fn work(&self, device: i64) -> impl Iterator<Item = Launched> {
        let kernel_ns = self.kernel_ns(Some(device));
        self.step_times().zip(0..).flat_map(move |([start, end], step)| {
            (0..=self.kernels).map(move |at| {
                let (launch, kernel) = (start + 100 + at * LAUNCH_NS, start + LAUNCH_NS + at * kernel_ns);
                let position = (at < self.kernels).then_some(at);
                Launched {
                    id: 1 + step * (self.kernels + 1) + at,
                    launch: [launch, launch + LAUNCH_NS / 2],
                    kernel: [kernel, position.map_or(end, |_| kernel + kernel_ns)],
                    position,
                }
            })
        })
    }
}
