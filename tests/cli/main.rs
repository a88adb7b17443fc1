//! The commands, run as a user would, on data that the project made.

mod ascend;
mod chrome;
mod convert;
mod cube;
mod damage;
mod diagnosis;
mod export;
mod faults;
mod figures;
mod hangs;
mod library;
#[cfg(target_os = "linux")]
mod limits;
mod manual;
mod misplaced;
mod nsight;
mod opening;
mod operators;
mod otf2;
mod output;
mod pipes;
mod planted;
mod reading;
mod released;
mod report;
#[cfg(unix)]
mod safety;
mod stack;
mod stored;
mod tensor;
mod text;
mod xplane;
