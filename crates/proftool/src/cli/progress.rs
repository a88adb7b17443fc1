//! A progress bar on standard error, if that is a terminal.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use proftool_trace::Context;

/// Work that ends sooner shows no bar.
const DELAY: Duration = Duration::from_millis(300);

/// A context that shows its progress. Drop it before printing, which clears the bar.
pub(super) fn context() -> Context {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%  {eta} left");
    let bar = ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let (mut context, start) = (Context::default(), Instant::now());
    if !bar.is_hidden() {
        context.on_progress(move |stage, done, total| {
            if start.elapsed() < DELAY {
                return;
            }
            if bar.message() != stage {
                bar.reset_eta();
                bar.set_message(stage);
            }
            bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            });
        });
    }
    context
}

/// Runs `work`, which reports the amount done and the total to the function that it is given.
pub(super) fn show<T>(stage: &'static str, work: impl FnOnce(&(dyn Fn(u64, u64) + Sync)) -> T) -> T {
    work(&context().progress(stage))
}
