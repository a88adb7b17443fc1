//! Exports of traces that are scripted event by event.

mod dataset;
mod script;
mod timeline;
