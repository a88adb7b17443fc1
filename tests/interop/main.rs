//! Other tools read what we write, and we read what they write. `cargo xtask interop` runs this.

mod export;
mod hangs;
mod otf2;
mod python;
mod report;
mod stack;
mod tensor;
