//! A long call, on threads of its own, while Python's thread shows progress and listens for Ctrl-C.

use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use proftool::Options;
use pyo3::prelude::*;

use crate::arguments::Arguments;
use crate::error;

const POLL: Duration = Duration::from_millis(50);

pub(crate) fn run<T: Send>(
    arguments: &Arguments<'_>,
    work: impl FnOnce(&Options) -> PyResult<T> + Send,
) -> PyResult<T> {
    let (python, mut options, listener) = (arguments.python(), arguments.options()?, arguments.listener()?);
    let latest = Arc::new(Mutex::new(None));
    let heard = Arc::clone(&latest);
    options.context.on_progress(move |stage, done, total| {
        *heard.lock().unwrap_or_else(PoisonError::into_inner) = Some((stage, done, total));
    });
    let attend = || {
        python.check_signals()?;
        let progress = latest.lock().unwrap_or_else(PoisonError::into_inner).take();
        listener.as_ref().zip(progress).map_or(Ok(()), |(listener, it)| listener.call1(it).map(drop))
    };
    // A pool that outlived the call would have no threads in a child of `multiprocessing`.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(arguments.threads()?).build().map_err(error)?;
    let (sender, mut receiver) = mpsc::channel();
    let options = &options;
    thread::scope(|scope| {
        thread::Builder::new()
            .spawn_scoped(scope, move || sender.send(pool.install(|| work(options))).is_ok())?;
        let mut interruption = None;
        loop {
            let waiting = &mut receiver;
            match python.detach(move || waiting.recv_timeout(POLL)) {
                Ok(result) => return interruption.map_or_else(|| attend().and(result), Err),
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    return Err(error("the work ended without a result"));
                }
                Err(mpsc::RecvTimeoutError::Timeout) if interruption.is_some() => {}
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    interruption = attend().inspect_err(|_| options.context.cancellation.cancel()).err();
                }
            }
        }
    })
}
