//! What is said of devices that lack work, and of those that are busy.

use proftool_analysis::{Cause, Finding, Starvation};
use proftool_trace::{RegionId, Role};

use super::sentences::{Sentences, says};
use crate::output::units::{self, percent, time};
use crate::questions::places::Places;

/// A later item of a list is left out if it is less than one part in so many of the first.
const MAX_PARTS_OF_FIRST: u64 = 10;

pub(super) struct DeviceWording<'a> {
    pub(super) places: &'a Places<'a>,
    pub(super) finding: &'a Finding,
    /// `The device`, or `Every device`.
    pub(super) subject: &'a str,
    /// Whether `waits` lists the causes of idle time, as it does unless the hosts pass the messages.
    pub(super) lists_causes: bool,
}

/// `a`, `a and b`, or `a, b and c`.
fn list(items: impl Iterator<Item = String>) -> String {
    match &Vec::from_iter(items)[..] {
        [earlier @ .., last] if !earlier.is_empty() => format!("{} and {last}", earlier.join(", ")),
        items => items.concat(),
    }
}

impl DeviceWording<'_> {
    /// `` `aten::mm` under `forward` (model.py:12) in `Linear` ``.
    fn place(&self, path: &[RegionId]) -> String {
        let definitions = self.places.definitions;
        let Some((&last, callers)) = path.split_last() else { return "code outside any region".into() };
        if definitions[last].role == Role::Step {
            return "code of the step outside any operator".into();
        }
        let module = callers.iter().rev().find_map(|&region| definitions[region].module_class());
        self.places.describe(path) + &module.map(|class| format!(" in module `{class}`")).unwrap_or_default()
    }

    fn costliest(&self) -> String {
        self.place(self.finding.causes.first().map_or(&[], |cause| &cause.path))
    }

    /// Each with its figure. One that has several paths is placed by the costliest.
    fn ranking(&self, causes: &[Cause], figure: impl Fn(u64) -> String) -> String {
        let least_ns = causes.first().map_or(0, |first| first.cost_ns / MAX_PARTS_OF_FIRST);
        let item = |cause: &Cause| {
            let (full, bare) =
                (self.place(&cause.path), self.place(&cause.path[cause.path.len().saturating_sub(1)..]));
            match full.strip_prefix(&bare) {
                Some(place) if !place.is_empty() => {
                    format!("{} in {bare} (most of all{place})", figure(cause.cost_ns))
                }
                _ => format!("{} in {full}", figure(cause.cost_ns)),
            }
        };
        list(causes.iter().filter(|cause| cause.cost_ns >= least_ns).map(item))
    }

    fn with_idle_causes(&self, text: String, advice: &str) -> Sentences {
        match self.lists_causes {
            true => says(text, advice, "waits", "--by cause"),
            false => says(text, advice, "breakdown", ""),
        }
    }

    pub(super) fn input_bound(&self) -> Sentences {
        let (subject, cost) = (self.subject, time(self.finding.cost_ns));
        let text = format!(
            "{subject} is idle for {cost} while its host fetches the next batch, most of all in {}.",
            self.costliest()
        );
        self.with_idle_causes(
            text,
            "Load batches ahead in more processes, as `DataLoader(num_workers=N)` does, or make loading one cheaper.",
        )
    }

    pub(super) fn starved(&self, busy: f64, why: &Starvation, operators: &[Cause]) -> Sentences {
        let (subject, cost, spent) =
            (self.subject, time(self.finding.cost_ns), self.ranking(operators, time));
        let (reason, advice) = match why {
            Starvation::SmallLaunches { kernels, steps, median_ns, modules, .. } => (
                format!(
                    "its kernels are too small to keep ahead of its host. {}",
                    self.launches(*kernels, *steps, *median_ns, modules)
                ),
                "Launch fewer and larger kernels: raise the batch size, fuse operators (`torch.compile`, a fused \
                 optimizer), or replay them as a graph.",
            ),
            Starvation::GarbageCollection => (
                "its host collects garbage.".into(),
                "Call `gc.freeze()` after start-up, or `gc.disable()` and collect every few hundred steps.",
            ),
            Starvation::Compilation => (
                "its host compiles.".into(),
                "Warm up before recording; if it still compiles, keep shapes fixed or mark them as dynamic.",
            ),
            Starvation::Unknown => (
                "its host launches nothing, and the trace does not say why.".into(),
                "Record what the host runs between its operators, with `with_stack=True` in PyTorch's profiler, or with ranges of your own.",
            ),
            Starvation::SlowRuntime => (
                "its host is held up in the runtime.".into(),
                "A first call loads code and allocates, so warm up before recording; if it stays slow, launch less at a time.",
            ),
            _ => (
                "its host is busy with other work.".into(),
                "Make that work cheaper, move it to the device or to another thread, or launch the device's work before it.",
            ),
        };
        let text = format!(
            "{subject} is starved for {cost}, and busy for {} of the run: {reason} Meanwhile the host spends {spent}.",
            percent(busy)
        );
        self.with_idle_causes(text, advice)
    }

    fn launches(&self, kernels: u64, steps: u64, median_ns: u64, modules: &[(RegionId, u64)]) -> String {
        let count = match kernels.checked_div(steps) {
            Some(per_step) => format!("{} a step", units::counted(per_step, "kernel")),
            None => units::counted(kernels, "kernel"),
        };
        let share = |&(module, count): &(RegionId, u64)| {
            let class = self.places.definitions[module].module_class()?;
            Some(format!("{} from `{class}`", percent(units::share(count, kernels))))
        };
        let modules = Some(list(modules.iter().filter_map(share))).filter(|modules| !modules.is_empty());
        let modules = modules.map(|modules| format!(": {modules}")).unwrap_or_default();
        format!("It runs {count}, with a median of {}{modules}.", time(median_ns))
    }

    pub(super) fn host_sync(&self, calls: u64, blocked_ns: u64) -> Sentences {
        let text = format!(
            "{} is idle for {} because its host stops to wait for it, and then has nothing queued. The host waits {}, for {} \
             in all, most of all in {}.",
            self.subject,
            time(self.finding.cost_ns),
            if calls == 1 { "once".into() } else { units::counted(calls, "time") },
            time(blocked_ns),
            self.costliest()
        );
        let advice = "Keep values on the device and read them less often, or copy with `non_blocking=True` and pinned memory.";
        says(text, advice, "profile", "--by sync")
    }

    pub(super) fn copy_bound(&self, copy: RegionId) -> Sentences {
        const PIN: &str = "Pin that memory (`pin_memory=True`, `cudaMallocHost`), and copy without blocking on a stream of its own.";
        const OVERLAP: &str = "Copy less, or on a stream of its own while the device computes.";
        let (direction, advice) = match self.places.definitions[copy].role {
            Role::Copy { is_to_host, is_pageable } => {
                let host = if is_pageable { "pageable host memory" } else { "the host" };
                let direction = match is_to_host {
                    true => format!("from the device to {host}"),
                    false => format!("from {host} to the device"),
                };
                (direction, if is_pageable { PIN } else { OVERLAP })
            }
            _ => (format!("as {}", self.places.describe(&[copy])), OVERLAP),
        };
        // With no launches, the copy itself is all that is known of its place.
        let place = Some(self.costliest()).filter(|place| !direction.ends_with(place));
        let place = place.map(|place| format!(", and most of all in {place}")).unwrap_or_default();
        let text = format!(
            "{} only copies for {}, chiefly {direction}{place}.",
            self.subject,
            time(self.finding.cost_ns)
        );
        says(text, advice, "profile", "--kernels")
    }

    pub(super) fn hotspot(&self, computing: f64, kernels_ns: u64, unlaunched_ns: u64) -> Sentences {
        let share = |ns| percent(units::share(ns, kernels_ns));
        let mut text = format!(
            "{} computes for {} of the run. Its kernel time is {}.",
            if self.subject == "Every device" { "The median device" } else { self.subject },
            percent(computing),
            self.ranking(&self.finding.causes, share)
        );
        if unlaunched_ns > kernels_ns / MAX_PARTS_OF_FIRST {
            text += &format!(
                " Work launched before the capture has no operator, and is {}.",
                share(unlaunched_ns)
            );
        }
        text.extend(self.finding.gain_ns.map(|gain_ns| match gain_ns < self.finding.cost_ns / 100 {
            true => " Speeding up the first alone would win nothing, as other work takes as long.".into(),
            false => format!(" Speeding up the first can win up to {}.", time(gain_ns)),
        }));
        let advice = "That is no fault; to go faster, give those operators a lower precision, better shapes or a fused kernel.";
        says(text, advice, "profile", "")
    }
}
