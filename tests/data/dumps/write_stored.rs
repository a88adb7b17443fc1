//! Wrote `stored-0.1` with release 0.1.

use proftool_tensor::{Config, Dtype, DumpError, Dumper, SavedData, TensorView};

fn main() -> Result<(), DumpError> {
    let mut config = Config::new("stored-0.1");
    config.saved_data = SavedData::Full;
    let mut dumper = Dumper::new(config)?;
    let long_name = "deep/".repeat(50) + "Cast";
    let one = TensorView::from_bytes(&[0x80, 0x3f], &[], Dtype::BFloat16);
    for input in [[4.0f32, 9.0], [4.0, -9.0]] {
        let root = input.map(f32::sqrt);
        let views = [&input, &root].map(|values| TensorView::new(values, &[1, 2]));

        let sqrt = dumper.record("head/Sqrt", &[views[0]], &[views[1]])?;
        if input[1] > 0.0 {
            let fed = views[1].produced_by(sqrt);
            dumper.record(&long_name, &[fed], &[one])?;
        }
        dumper.next_iteration()?;
    }
    dumper.finish()
}
