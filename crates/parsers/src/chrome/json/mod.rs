//! The syntax of a trace: a stream of bytes in, events out, whether or not the JSON is valid.

mod document;
mod event;
mod feed;
mod number;
mod repair;
mod scan;
#[cfg(test)]
mod tests;
mod text;

pub(super) use document::{Consumer, Document};
pub(super) use event::Event;
pub(super) use feed::feed;
pub(super) use number::{identifier, integer, leading_integer};
pub(super) use repair::members;
pub(super) use text::{decode, text, unquote};
