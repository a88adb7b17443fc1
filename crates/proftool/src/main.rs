//! The `proftool` command.

fn main() -> std::process::ExitCode {
    proftool::cli::main()
}
