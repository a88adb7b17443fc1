//! The functions of the program from which CUDA was called.

use indexmap::IndexSet;
use proftool_trace::{RegionId, RegionKind};
use rustc_hash::FxHashMap;

use super::reader::Reader;
use super::tables::number;
use crate::Error;
use crate::meaning::is_runtime_call;

/// How the files of CUDA, of the profiler and of the C library begin.
const SYSTEM_MODULES: [&str; 7] =
    ["libcuda", "libcupti", "libToolsInjection", "libc.", "libc-", "libpthread", "ld-"];
const MAX_FRAMES: usize = 256;

#[derive(Default)]
pub(super) struct CallChains {
    /// Each has the outermost frame first.
    distinct: IndexSet<Vec<RegionId>>,
    positions: FxHashMap<i64, usize>,
}

impl CallChains {
    pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        let (table, mut chains, mut frames, mut open) =
            ("CUDA_CALLCHAINS", Self::default(), Vec::new(), None);
        let rows = reader.tables.select(table, "id symbol module unresolved")? + " ORDER BY id, stackDepth";
        reader.tables.query(table, &rows, |row| {
            if open != number(row, 0) {
                chains.add(std::mem::replace(&mut open, number(row, 0)), &mut frames);
            }
            let [function, module] =
                [1, 2].map(|column| reader.strings.get(number(row, column)).unwrap_or("["));
            if number(row, 3).unwrap_or(0) == 0
                && is_of_program(function, module)
                && frames.len() < MAX_FRAMES
            {
                // The compiler's stub for a launch has the name of its kernel.
                let region = reader.store.region(function, RegionKind::Frame);
                frames.extend((reader.store.region_mut(region).kind == RegionKind::Frame).then_some(region));
            }
        })?;
        chains.add(open, &mut frames);
        Ok(chains)
    }

    fn add(&mut self, id: Option<i64>, innermost_first: &mut Vec<RegionId>) {
        let position = self.distinct.insert_full(innermost_first.drain(..).rev().collect()).0;
        self.positions.extend(id.map(|id| (id, position)));
    }

    #[inline]
    pub(super) fn frames(&self, id: Option<i64>) -> &[RegionId] {
        id.and_then(|id| self.positions.get(&id)).map_or(&[], |&position| &self.distinct[position])
    }
}

/// CUDA's runtime is often linked into the program. Brackets mark a stack that is broken or cut.
fn is_of_program(function: &str, module: &str) -> bool {
    let file = module.rsplit(['/', '\\']).next().unwrap_or(module);
    let is_of_system = SYSTEM_MODULES.iter().any(|start| file.starts_with(start));
    let is_foreign = ["[", "0x", "_start", "__cudart", "__device_stub", "cudart::"]
        .iter()
        .any(|start| function.starts_with(start));
    !(is_of_system || is_foreign || is_runtime_call(function.as_bytes()))
}
