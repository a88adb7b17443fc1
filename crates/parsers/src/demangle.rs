//! Makes linker symbols readable.

use std::fmt::{self, Write};

/// A symbol refers back to its own parts, so a short one can spell a name of any length.
const MAX_NAME_BYTES: usize = 64 << 10;

/// The Rust or C++ name behind a symbol, or the name itself if it is not mangled.
pub(crate) fn demangle(name: &str) -> String {
    rust(name).or_else(|| cpp(name)).unwrap_or_else(|| name.to_owned())
}

fn rust(name: &str) -> Option<String> {
    let symbol = rustc_demangle::try_demangle(name).ok().filter(|_| name.starts_with('_'))?;
    let mut name = Bounded::default();
    write!(name, "{symbol:#}").ok().map(|()| name.0)
}

fn cpp(name: &str) -> Option<String> {
    // Without the prefix, a function called `f` would be read as the type `float`.
    if !name.starts_with("_Z") && !name.starts_with("__Z") {
        return None;
    }
    // ROCm names a kernel by the symbol of its descriptor.
    let name = name.strip_suffix(".kd").unwrap_or(name);
    let (symbol, mut name) = (cpp_demangle::Symbol::new(name).ok()?, Bounded::default());
    symbol.structured_demangle(&mut name, &Default::default()).ok().map(|()| name.0)
}

#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_NAME_BYTES { Err(fmt::Error) } else { self.0.write_str(text) }
    }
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
    fn a_symbol_that_doubles_thirty_times_is_kept() {
        let pair = |id| format!("S_IS{id}_S{id}_E");
        let symbol = format!("_Z1f1aIiiE{}", String::from_iter(('0'..='9').chain('A'..='T').map(pair)));
        assert_eq!(demangle(&symbol[..20]), "f(a<int, int>, a<a<int, int>, a<int, int> >)");
        assert_eq!(demangle(&symbol), symbol);
    }

    #[test]
    fn other_names_are_kept() {
        for name in ["f", "i", "main", "_Zebra", "RNvC1a1b", "MPI_Send", ""] {
            assert_eq!(demangle(name), name);
        }
    }
}
