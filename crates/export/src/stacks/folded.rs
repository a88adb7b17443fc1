//! Folded stacks: `main;solve;MPI_Wait 1200`.

use std::io::{self, Write};

use proftool_trace::Definitions;

use super::Frame;

pub(crate) fn write(frames: &[Frame], definitions: &Definitions, out: &mut dyn Write) -> io::Result<()> {
    let (mut line, mut starts) = (String::new(), Vec::new());
    for frame in frames {
        line.truncate(starts.get(frame.depth).copied().unwrap_or(line.len()));
        starts.truncate(frame.depth);
        starts.push(line.len());
        if frame.depth > 0 {
            line.push(';');
        }
        let name = &definitions[frame.region].name;
        line.extend(if name.trim().is_empty() { "<unnamed>" } else { name }.chars().map(harmless));
        if frame.times.exclusive_ns > 0 {
            writeln!(out, "{line} {}", frame.times.exclusive_ns)?;
        }
    }
    Ok(())
}

/// The format has no escapes, so what would end a frame or a line becomes its like.
fn harmless(character: char) -> char {
    match character {
        ';' => ':',
        '\u{2028}' | '\u{2029}' => ' ',
        _ if character.is_control() => ' ',
        _ => character,
    }
}
