//! Real files against their known answers. `cargo xtask corpus` runs this.

mod ascend;
mod chrome;
mod cube;
mod diagnosis;
mod export;
mod hangs;
mod identity;
mod nsight;
mod operators;
mod otf2;
mod report;
mod stack;
mod tensor;
mod xplane;
