//! What the compiled programs in a file say of their operations: their kinds, and the lines that they came from.

use prost::Message;
use rustc_hash::FxHashMap;

use super::planes::Plane;
use super::proto::{Origin, Program, Stacks, StatValue};

/// Bounds the frames that are put around a launch, and ends a stack that calls itself.
const MAX_FRAMES: usize = 32;

#[derive(Clone, Default)]
pub(super) struct Operation {
    /// Such as `all-reduce`, whatever the operation is named.
    pub(super) opcode: String,
    /// The path to the framework's operation.
    pub(super) operator: String,
    /// The innermost first.
    pub(super) stack: Vec<SourceLine>,
}

#[derive(Clone)]
pub(super) struct SourceLine {
    pub(super) file: String,
    pub(super) line: u32,
    pub(super) function: String,
}

/// A program has many more instructions than ever run alone, so their stacks are followed only on request.
struct Compiled {
    instructions: FxHashMap<String, (String, Origin)>,
    stacks: Stacks,
}

/// By id.
#[derive(Default)]
pub(super) struct Programs(FxHashMap<i64, Compiled>);

impl Programs {
    /// Gives the names of the programs that cannot be decoded.
    pub(super) fn add(&mut self, plane: &Plane) -> Vec<String> {
        let mut damaged = Vec::new();
        for (&key, metadata) in &plane.events {
            let Some(StatValue::Bytes(bytes)) = plane.stat(&metadata.stats, "Hlo Proto") else { continue };
            let name = String::from_utf8_lossy(&metadata.name);
            let Ok(Program { module }) = Program::decode(&bytes[..]) else {
                damaged.push(name.into_owned());
                continue;
            };
            // A program is named `jit_step(12)`, with its id.
            let id = name.trim_end_matches(')').rsplit('(').next().and_then(|id| id.parse::<u64>().ok());
            let all = module.computations.into_iter().flat_map(|computation| computation.instructions);
            let instructions = all.map(|it| (it.name, (it.opcode, it.origin))).collect();
            self.0.insert(id.map_or(key, |id| id as i64), Compiled { instructions, stacks: module.stacks });
        }
        damaged.sort();
        damaged
    }

    pub(super) fn operation(&self, program: Option<i64>, name: &str) -> Option<Operation> {
        let Compiled { instructions, stacks } = self.0.get(&program?)?;
        let (opcode, Origin { operation, file, line, frame }) = instructions.get(name)?;
        let frames =
            std::iter::successors(item(&stacks.frames, *frame), |frame| item(&stacks.frames, frame.caller));
        let mut stack = Vec::from_iter(frames.take(MAX_FRAMES).filter_map(|frame| {
            let place = item(&stacks.places, frame.place)?;
            let (file, function) =
                (item(&stacks.files, place.file)?.clone(), item(&stacks.functions, place.function)?.clone());
            Some(SourceLine { file, line: place.line, function })
        }));
        if stack.is_empty() && !file.is_empty() {
            stack.push(SourceLine { file: file.clone(), line: *line, function: "?".into() });
        }
        Some(Operation { opcode: opcode.clone(), operator: operation.clone(), stack })
    }
}

fn item<T>(list: &[T], id: u32) -> Option<&T> {
    list.get(id.checked_sub(1)? as usize)
}
