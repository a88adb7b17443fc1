//! Real files against their known answers. `cargo xtask corpus` runs this.

mod otf2;
