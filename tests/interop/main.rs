//! Other tools read what we write, and we read what they write. `cargo xtask interop` runs this.

mod otf2;
