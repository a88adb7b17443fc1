//! The commands, run as a user would, on data that the project made.

mod convert;
mod damage;
mod figures;
mod opening;
mod otf2;
mod output;
mod planted;
