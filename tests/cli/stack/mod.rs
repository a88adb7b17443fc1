//! `proftool stack`, and capture in programs built in different ways.

mod builds;
mod show;
