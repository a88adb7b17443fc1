//! What to say of a run with no findings, and of the waiting that an input cannot show.

use proftool_analysis::{self as analysis, Activity, Summary};
use serde::Serialize;

use crate::output::units::{self, percent, time};
use crate::questions::places::Places;

/// Time that is lost with no known cause is no finding, but this much of it is worth a word.
const MIN_LOST_SHARE: f64 = 0.1;
const MIN_IDLE_SHARE: f64 = 0.25;

const BALANCED: &str = "The run is balanced: no rank holds up its peers beyond ordinary jitter.";

/// Whether what [`all_clear`] said comes with no reservation.
pub(crate) fn is_unreserved(text: &str) -> bool {
    [BALANCED, super::hangs::NO_HANG].contains(&text)
}

#[derive(Serialize)]
pub(crate) struct Unmeasured {
    kind: &'static str,
    pub(crate) text: String,
}

#[deny(clippy::wildcard_enum_match_arm)]
pub(crate) fn unmeasured(places: &Places<'_>, kinds: &[analysis::Unmeasured]) -> Vec<Unmeasured> {
    let text = |kind: &analysis::Unmeasured| {
        match *kind {
        analysis::Unmeasured::Ranks if !places.definitions.call_profile.is_empty() => {
            "Waiting for other ranks is not measured: a profile has sums alone. For that, record a trace with \
             SCOREP_ENABLE_TRACING=true."
                .into()
        }
        analysis::Unmeasured::Ranks => {
            "Waiting for other ranks is not measured, and cannot be told from communication: no message or \
                                        collective has all its ends in the input."
                .into()
        }
        analysis::Unmeasured::Calls { region, time_ns, .. } => format!(
            "Waiting in calls with no recorded partner is not measured. They take {} over all ranks, most of all {}.",
            time(time_ns),
            places.describe(&[region])
        ),
        analysis::Unmeasured::Threads { region, time_ns, .. } => format!(
            "Threads wait for {} with no record of whom for, most of all in {}, so the cause of that is not measured.",
            time(time_ns),
            places.describe(&[region])
        ),
        analysis::Unmeasured::Launches => {
            "The devices' waiting for their hosts is not measured: the input has no launches.".into()
        }
        analysis::Unmeasured::Device { time_ns, .. } => format!(
            "For {} a device shows no work although its host has launched some. It may wait for another device, or run \
             work that the trace lacks, such as that from before the capture.",
            time(time_ns)
        ),
        _ => format!("{} is not measured.", kind.name()),
    }
    };
    kinds.iter().map(|kind| Unmeasured { kind: kind.name(), text: text(kind) }).collect()
}

/// "Balanced" is said only where the work is, and nothing else is lost or unknown.
pub(crate) fn all_clear(places: &Places<'_>, rank_count: u64, summary: &Summary) -> String {
    if !places.definitions.call_log.is_empty() {
        return super::hangs::all_clear(places, summary.always_last);
    }
    let Summary { waits, breakdown, servers, .. } = summary;
    let waiting = units::share(summary.waiting_ns, summary.run_ns.saturating_mul(rank_count));
    let mut remarks = Vec::new();
    if !servers.is_empty() {
        remarks.push(format!(
            "Waiting is no loss on {}, where there is little work but serving the others.",
            units::ranks(servers)
        ));
    } else if waiting >= MIN_LOST_SHARE {
        remarks.push(format!("But the ranks wait for each other for {} of the run.", percent(waiting)));
    }
    if let Some(efficiency) = breakdown.efficiency {
        let moving = 1.0 - efficiency.parallel - waiting;
        if !breakdown.is_of_devices
            && summary.communication_ns > 0
            && rank_count > 1
            && moving >= MIN_LOST_SHARE
        {
            remarks.push(format!(
                "But {} of the run is neither work nor measured waiting: mostly communication.",
                percent(moving)
            ));
        }
        let idle_threads = efficiency.threads.map(|share| 1.0 - share).filter(|&idle| idle >= MIN_LOST_SHARE);
        remarks.extend(
            idle_threads.map(|idle| format!("But threads do no work for {} of their time.", percent(idle))),
        );
    }
    let unexplained =
        |time: &Activity| time.idle_ns.saturating_sub(time.host_wait_ns + time.between_kernels_ns);
    let shares = breakdown.devices.iter().map(|row| units::share(unexplained(&row.total), row.total.span_ns));
    remarks.extend(shares.reduce(f64::min).filter(|&share| share >= MIN_IDLE_SHARE).map(|share| {
        format!(
            "But each device is idle for {} of the time or more, and the trace has no launches to say why.",
            percent(share)
        )
    }));
    let idle =
        |time: &Activity| 1.0 - units::share(time.span_ns.saturating_sub(time.idle_ns), summary.run_ns);
    let busiest = breakdown.devices.iter().map(|row| &row.total).min_by(|a, b| idle(a).total_cmp(&idle(b)));
    if let Some(time) = busiest.filter(|time| remarks.is_empty() && idle(time) >= MIN_IDLE_SHARE) {
        let is_outside = summary.run_ns.saturating_sub(time.span_ns) > time.idle_ns;
        remarks.push(format!(
            "But {} shows no work for {} of the run{}.",
            if breakdown.devices.len() == 1 { "the device" } else { "even the busiest device" },
            percent(idle(time)),
            if is_outside { ", mostly before its first kernel or after its last" } else { "" }
        ));
    }
    if let Some(row) =
        summary.profile.regions.first().filter(|_| rank_count == 1 && breakdown.devices.is_empty())
    {
        let share = percent(units::share(row.total.exclusive_ns, summary.profile.total_ns()));
        remarks.push(format!(
            "The costliest region is {}, with {share} of the time.",
            places.describe(&[row.region])
        ));
    }
    let is_even =
        breakdown.efficiency.is_some_and(|efficiency| efficiency.load_balance >= 1.0 - MIN_LOST_SHARE);
    let verdict = match rank_count {
        0 | 1 if waits.unmeasured.iter().any(|kind| matches!(kind, analysis::Unmeasured::Device { .. })) => {
            "No fault shows in what the trace measures."
        }
        // All that is left is where the time goes.
        0 | 1 if !summary.findings.is_empty() => "No fault shows within this rank.",
        0 | 1 => {
            "Nothing stands out within this rank. Lateness is judged between ranks, and takes two or more."
        }
        _ if !waits.unmeasured.is_empty() => "No fault shows in what the trace measures.",
        _ if is_even && remarks.is_empty() => BALANCED,
        _ => "No rank holds up its peers.",
    };
    std::iter::once(verdict.into()).chain(remarks).collect::<Vec<_>>().join(" ")
}
