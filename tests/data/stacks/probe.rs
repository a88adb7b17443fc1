//! Prints the user's frames of two captures. Each call ends its function, which invites the
//! optimizer to make it a jump. The tests find the lines by their comments.

use proftool_stack::StackTrace;

#[inline(never)]
fn plain() -> StackTrace {
    inlined() // plain
}

#[inline(always)]
fn inlined() -> StackTrace {
    StackTrace::capture() // inlined
}

#[inline(never)]
fn tracked() -> StackTrace {
    library() // tracked
}

#[inline(never)]
#[track_caller]
fn library() -> StackTrace {
    StackTrace::capture_caller()
}

fn main() {
    let first = plain(); // main
    println!("{}\n\n{}\n\n{}", first.user_frames(), first.last().unwrap(), tracked().last().unwrap());
}
