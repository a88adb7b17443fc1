//! The regions that the events of a plane stand for.

use std::borrow::Cow;
use std::rc::Rc;

use proftool_trace::{RegionId, RegionKind};

use super::planes::{Plane, integer};
use super::programs::{Operation, Programs, SourceLine};
use super::proto::Metadata;
use crate::meaning::{Category, Verdict, is_runtime_call, verdict};
use crate::store::{Meaning, Store};

/// What an event is, by its line and its stats.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Host,
    Step,
    /// A host's event that has a correlation id.
    Launch,
    Kernel,
    Copy,
    /// An operation of XLA on a TPU, or on the CPU that stands for a device.
    Operation,
    Derived,
}

pub(super) struct Names<'a> {
    pub(super) plane: &'a Plane,
    pub(super) programs: &'a Programs,
}

impl Names<'_> {
    pub(super) fn meaning(
        &self,
        kind: Kind,
        metadata: &Metadata,
        program: Option<i64>,
        store: &mut Store,
    ) -> Meaning {
        // A TPU's operation is named by its whole instruction, and has a short name to show.
        let is_short = matches!(kind, Kind::Operation | Kind::Derived) && !metadata.display_name.is_empty();
        let name = String::from_utf8_lossy(if is_short { &metadata.display_name } else { &metadata.name });
        let category = match kind {
            Kind::Operation => return self.operation(&name, metadata, program, store),
            Kind::Host => match python_frame(&name) {
                Some(frame) => return Meaning::new(Category::Frame, &frame, store),
                None => Category::Unknown,
            },
            Kind::Step => Category::Annotation,
            Kind::Launch if is_runtime_call(name.as_bytes()) => Category::Runtime,
            Kind::Launch => Category::Launch,
            Kind::Kernel => Category::Kernel,
            Kind::Copy => Category::Copy,
            Kind::Derived => Category::Derived,
        };
        Meaning::new(category, &name, store)
    }

    fn operation(&self, name: &str, metadata: &Metadata, program: Option<i64>, store: &mut Store) -> Meaning {
        let stat = |name| self.plane.stat(&metadata.stats, name);
        let text = |name| stat(name).and_then(|value| self.plane.text(value));
        let program = program.or_else(|| stat("program_id").and_then(integer));
        let Operation { opcode, stack, .. } = self.programs.operation(program, name).unwrap_or_default();
        let opcode = text("hlo_category").map_or(opcode, Cow::into_owned);
        let category = match verdict(&opcode) {
            Some(Verdict::Collective(kind)) => Category::CollectiveKernel(kind),
            _ if opcode.starts_with("copy") => Category::Copy,
            _ => Category::Kernel,
        };
        let stated = text("source").and_then(|source| {
            let (file, line) = source.rsplit_once(':')?;
            Some((file.to_owned(), line.parse().ok()?))
        });
        let source = stated.or_else(|| stack.into_iter().next().map(|frame| (frame.file, frame.line)));

        let mut meaning = Meaning::new(category, name, store);
        let Some((file, line)) = source else { return meaning };
        let known = store.region_mut(meaning.region);
        // Programs number their operations each from the start, so one name can stand for several lines.
        if known.line.is_some() && (known.file.as_ref(), known.line) != (Some(&file), Some(line)) {
            let short_file = file.rsplit('/').next().unwrap_or(&file);
            meaning = Meaning::new(category, &format!("{name} ({short_file}:{line})"), store);
        }
        let region = store.region_mut(meaning.region);
        (region.file, region.line) = (Some(file), Some(line));
        meaning
    }

    /// The frames and the operator that a launch of this operation is for, outermost first.
    pub(super) fn callers(&self, program: Option<i64>, operation: &str, store: &mut Store) -> Rc<[RegionId]> {
        let Operation { operator, stack, .. } =
            self.programs.operation(program, operation).unwrap_or_default();
        let frame = |SourceLine { file, line, function }| {
            Meaning::new(Category::Frame, &format!("{file}({line}): {function}"), store).region
        };
        let mut callers = Vec::from_iter(stack.into_iter().rev().map(frame));
        // The plain name may be the kernel's too.
        let operator = if operator.contains('/') { operator } else { format!("{operation} (operation)") };
        callers.push(store.region(&operator, RegionKind::Work));
        callers.into()
    }
}

/// The tracer of Python writes `$train.py:12 step`.
fn python_frame(name: &str) -> Option<String> {
    let (place, function) = name.strip_prefix('$')?.rsplit_once(' ')?;
    Some(match place.rsplit_once(':') {
        Some((file, line)) => format!("{file}({line}): {function}"),
        None => format!("<built-in function {function}>"),
    })
}
