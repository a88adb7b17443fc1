//! Walking the native stack, and turning the addresses into frames later.

use std::hint::black_box;
use std::panic::Location;
use std::path::Path;
use std::ptr;
use std::sync::{Arc, OnceLock};

use crate::scope::Transforms;
use crate::trace::Storage;
use crate::{Frame, StackTrace, UserRule, cache};

/// Stacks up to this deep are walked without growing the list of addresses.
const USUAL_DEPTH: usize = 64;

// Both functions are inlined, and use their result after the walk. Otherwise the optimizer could
// turn the call into a jump, which takes the caller's frame off the stack.
impl StackTrace {
    /// The stack of this thread, outermost first and ending at this call.
    ///
    /// Only return addresses are stored. The first use of the frames resolves them through a cache
    /// that all threads share, expands inlined calls, and applies the [`FileFilter`](crate::FileFilter)
    /// and [`SourceMap`](crate::SourceMap) that were in scope here.
    ///
    /// Without debug information a frame has its function's name, [`Frame::UNKNOWN_FILE`] and line 0,
    /// and inlined calls are missing. Without a symbol table too, the name is the address in hex.
    #[inline(always)]
    #[must_use]
    pub fn capture() -> Self {
        let trace = walk(None);
        black_box(&trace);
        trace
    }

    /// Like [`capture`](Self::capture), but ends at the call that [`Location::caller`] names, so that
    /// a library's `#[track_caller]` functions leave themselves out.
    ///
    /// The last frame has that file and line in every build. If the stack does not show the call,
    /// as without debug information, it is added as a frame with no function.
    #[inline(always)]
    #[must_use]
    #[track_caller]
    pub fn capture_caller() -> Self {
        let trace = walk(Some(Location::caller()));
        black_box(&trace);
        trace
    }
}

/// A walk, and what its frames will go through.
pub(crate) struct Capture {
    walk: Walk,
    transforms: Transforms,
    frames: OnceLock<Arc<[Frame]>>,
}

/// A stack as it was walked.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Walk {
    /// Return addresses, innermost first.
    addresses: Box<[usize]>,
    end: Option<&'static Location<'static>>,
}

#[inline(never)]
fn walk(end: Option<&'static Location<'static>>) -> StackTrace {
    let mut addresses = Vec::with_capacity(USUAL_DEPTH);
    // The stack grows down, so this frame and the unwinder's have their tops below this variable.
    // Unlike a test of names, that holds in stripped programs.
    let own_frame = (&raw const addresses).addr();
    let mut is_outside = false;
    unwind(|frame| {
        is_outside = is_outside || frame.sp().is_null() || frame.sp().addr() > own_frame;
        if is_outside && !frame.ip().is_null() {
            addresses.push(frame.ip().addr());
        }
        true
    });
    let (walk, transforms) = (Walk { addresses: addresses.as_slice().into(), end }, Transforms::current());
    StackTrace(Storage::Captured(Arc::new(Capture { walk, transforms, frames: OnceLock::new() })))
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
use backtrace::trace as unwind;

/// Avoids the `backtrace` crate's global lock, on which threads would queue to capture.
#[cfg(any(target_os = "linux", target_os = "macos"))]
#[allow(unsafe_code)]
#[inline(always)]
fn unwind(visit: impl FnMut(&backtrace::Frame) -> bool) {
    // SAFETY: the lock protects dbghelp on Windows and the symbolizer's cache. On these systems a
    // walk only calls `_Unwind_Backtrace`, which is thread-safe.
    unsafe { backtrace::trace_unsynchronized(visit) }
}

impl Capture {
    pub(crate) fn frames(&self) -> &Arc<[Frame]> {
        self.frames.get_or_init(|| self.transforms.apply(cache::stack(&self.walk, || self.walk.resolve())))
    }
}

impl Walk {
    fn resolve(&self) -> Vec<Frame> {
        let mut frames = Vec::new();
        for &address in self.addresses.iter().rev() {
            frames.extend_from_slice(&cache::call_site(address, || symbolize(address)));
        }
        // One of the public functions above, which debug information lists as an inlined call.
        frames.pop_if(|frame| is_in(frame, file!()));
        if let Some(end) = self.end {
            end_at(&mut frames, end);
        }
        frames
    }
}

/// The function that holds `address`, then the calls inlined there.
fn symbolize(address: usize) -> Vec<Frame> {
    let unnamed = || format!("{address:#x}");
    let mut frames = Vec::new();
    backtrace::resolve(ptr::without_provenance_mut(address), |symbol| {
        let file = symbol.filename().map_or(Frame::UNKNOWN_FILE.into(), Path::to_string_lossy);
        // The alternate form leaves out the hash that ends a Rust symbol.
        let function = symbol.name().map_or_else(unnamed, |name| format!("{name:#}"));
        frames.push(Frame::new(file, symbol.lineno().unwrap_or(0), function));
    });
    if frames.is_empty() {
        frames.push(Frame::new(Frame::UNKNOWN_FILE, 0, unnamed()));
    }
    frames.reverse();
    frames
}

fn end_at(frames: &mut Vec<Frame>, end: &Location<'_>) {
    if let Some(call) =
        frames.iter().rposition(|frame| frame.line() == end.line() && is_in(frame, end.file()))
    {
        return frames.truncate(call + 1);
    }
    // The call was a jump, or is inside a macro, or has no debug information. A path as short as
    // `src/lib.rs` also ends those of libraries, hence the rule.
    let is_near = |frame: &Frame| is_in(frame, end.file()) && UserRule::new().is_user(frame);
    if let Some(nearest) = frames.iter().rposition(is_near) {
        frames.truncate(nearest + 1);
    }
    frames.push(Frame::new(end.file(), end.line(), ""));
}

/// Debug information joins the compiler's folder to the path that `file!()` gives.
fn is_in(frame: &Frame, file: &str) -> bool {
    frame.file().ends_with(file) || cfg!(windows) && Path::new(frame.file()).ends_with(file)
}
