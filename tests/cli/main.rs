//! The commands, run as a user would, on data that the project made.

mod damage;
mod opening;
mod output;
mod planted;
