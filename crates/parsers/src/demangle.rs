//! Makes linker symbols readable.

/// The Rust or C++ name behind a symbol, or the name itself if it is not mangled.
pub(crate) fn demangle(name: &str) -> String {
    rust(name).or_else(|| cpp(name)).unwrap_or_else(|| name.to_owned())
}

fn rust(name: &str) -> Option<String> {
    let symbol = rustc_demangle::try_demangle(name).ok().filter(|_| name.starts_with('_'))?;
    Some(format!("{symbol:#}"))
}

fn cpp(name: &str) -> Option<String> {
    // Without the prefix, a function called `f` would be read as the type `float`.
    if !name.starts_with("_Z") && !name.starts_with("__Z") {
        return None;
    }
    cpp_demangle::Symbol::new(name).ok()?.demangle().ok()
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn symbols_read_as_cxxfilt_prints_them() {
        assert_eq!(demangle("_ZN6solver4stepEid"), "solver::step(int, double)");
        assert_eq!(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
    }

    #[test]
    fn other_names_are_kept() {
        for name in ["f", "i", "main", "_Zebra", "RNvC1a1b", "MPI_Send", ""] {
            assert_eq!(demangle(name), name);
        }
    }
}
