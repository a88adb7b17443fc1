//! Capture, map, filter and store stack traces.
