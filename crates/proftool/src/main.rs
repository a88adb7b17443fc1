//! The `proftool` command.

/// An analysis fills hundreds of MiB in small blocks. This allocator takes them from huge pages, which saves most page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    proftool::cli::run(std::env::args_os()).into()
}
