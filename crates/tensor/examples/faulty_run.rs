//! Dumps a good and a faulty run of a small network.
//!
//! ```text
//! cargo run -p proftool-tensor --example faulty_run -- runs
//! proftool tensor diff runs/good runs/faulty
//! ```

use std::path::Path;

use proftool_tensor::{Config, DumpError, Dumper, OperatorId, TensorView};

const SHAPE: [usize; 2] = [4, 8];

/// A tensor, and the operator that made it.
struct Value {
    elements: Vec<f32>,
    producer: Option<OperatorId>,
}

impl Value {
    fn view(&self) -> TensorView<'_> {
        let view = TensorView::new(&self.elements, &SHAPE);
        self.producer.map_or(view, |producer| view.produced_by(producer))
    }

    /// Applies an operator to each element, and dumps the call under the caller's line.
    #[track_caller]
    fn map(&self, dumper: &mut Dumper, name: &str, operator: impl Fn(f32) -> f32) -> Result<Self, DumpError> {
        let elements: Vec<_> = self.elements.iter().copied().map(operator).collect();
        let producer = dumper.record(name, &[self.view()], &[TensorView::new(&elements, &SHAPE)])?;
        Ok(Self { elements, producer: Some(producer) })
    }
}

fn forward(dumper: &mut Dumper, input: &Value, is_faulty: bool) -> Result<Value, DumpError> {
    let hidden = input.map(dumper, "encoder/Tanh", f32::tanh)?;
    // The fault: the faulty run forgets the absolute value.
    let size = hidden.map(dumper, "head/Size", |x| if is_faulty { x } else { x.abs() })?;
    let root = size.map(dumper, "head/Sqrt", f32::sqrt)?;
    root.map(dumper, "head/Scale", |x| 0.5 * x)
}

/// Writes `good` and `faulty` in `folder`.
pub(crate) fn dump_runs(folder: &Path) -> Result<(), DumpError> {
    for (name, is_faulty) in [("good", false), ("faulty", true)] {
        let mut dumper = Dumper::new(Config::new(folder.join(name)))?;
        // The inputs fall as training goes on, and are first negative in iteration 2.
        for iteration in 0..4u8 {
            let elements =
                (0..32u8).map(|index| f32::from(index) / 16.0 + 1.5 - f32::from(iteration)).collect();
            forward(&mut dumper, &Value { elements, producer: None }, is_faulty)?;
            dumper.next_iteration()?;
        }
        dumper.finish()?;
    }
    Ok(())
}

fn main() -> Result<(), DumpError> {
    let folder = std::env::args().nth(1).unwrap_or("runs".into());
    dump_runs(folder.as_ref())?;
    println!("Now try: proftool tensor diff {folder}/good {folder}/faulty");
    Ok(())
}
