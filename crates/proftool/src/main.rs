//! The `proftool` command.

/// An analysis fills hundreds of MiB in small blocks. This allocator takes them from huge pages, which saves most page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // The allocator keeps freed memory for a second, which is faster but can overrun a budget. This is not
    // done where the flag is parsed, since Python runs that code with another allocator.
    if std::env::args_os().any(|argument| argument.as_encoded_bytes().starts_with(b"--memory")) {
        mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    }
    proftool::cli::run(std::env::args_os()).into()
}
