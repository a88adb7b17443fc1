//! Ctrl-C, a batch system's signals and a closed terminal leave no unfinished output behind.

use std::mem::MaybeUninit;
use std::{io, ptr, thread};

use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// What people and batch systems send, and what ends a process unless it is caught.
const ENDING: [libc::c_int; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];

/// Starts the thread that cleans up. The signal then ends the process as it would have, so that a shell's
/// loop stops too.
pub(crate) fn watch() -> io::Result<()> {
    let ending = ENDING.into_iter().filter(|&signal| !is_ignored(signal));
    // When SIGXFSZ is caught, a write past `ulimit -f` fails like one to a full disk.
    let mut signals = Signals::new(ending.chain([SIGXFSZ]))?;
    thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            proftool_staging::abandon_all();
            _ = emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

/// As SIGHUP is under `nohup`, and SIGINT in a script's background job.
#[allow(unsafe_code, reason = "no safe call reads a signal's action")]
fn is_ignored(signal: libc::c_int) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: without a new action the call only fills in the old one, and a struct of zeros is a valid one.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
