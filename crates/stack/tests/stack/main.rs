//! The library, through its public interface.

mod capture;
mod debug_info;
mod indexing;
mod lookup;
mod transforms;
mod user_frames;

use proftool_stack::{Frame, StackTrace};

/// A trace in one file and function, with a frame for each line.
fn trace_of_lines(lines: impl IntoIterator<Item = u32>) -> StackTrace {
    lines.into_iter().map(|line| Frame::new("model.py", line, "forward")).collect()
}

fn lines_of(trace: &StackTrace) -> Vec<u32> {
    trace.iter().map(Frame::line).collect()
}
