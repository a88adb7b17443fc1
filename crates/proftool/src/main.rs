//! The `proftool` command.

fn main() -> std::process::ExitCode {
    proftool::cli::run(std::env::args_os()).into()
}
