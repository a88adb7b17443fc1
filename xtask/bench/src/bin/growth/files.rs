//! Tensors and HCCL traces of any size.

use std::fs;
use std::path::Path;

use anyhow::Result;
use proftool_tensor::{TensorView, dump_to_file};
use serde_json::json;

/// `base/` and `new/`, with so many small tensors each.
pub(crate) fn tensors(folder: &Path, count: u32) -> Result<()> {
    for (side, value) in [("base", 1.0f32), ("new", 1.000_001)] {
        fs::create_dir(folder.join(side))?;
        for number in 0..count {
            dump_to_file(
                folder.join(format!("{side}/{number}_layer")),
                TensorView::new(&[value; 64], &[64]),
            )?;
        }
    }
    Ok(())
}

/// One float32 matrix with so many rows, as `base.npy` in C order and as `new.npy` in Fortran order.
pub(crate) fn orders(folder: &Path, rows: u32) -> Result<()> {
    const COLUMNS: u32 = 4096;
    for (name, order) in [("base.npy", "False"), ("new.npy", "True")] {
        let header = format!(
            "{:117}\n",
            format!("{{'descr': '<f4', 'fortran_order': {order}, 'shape': ({rows}, {COLUMNS})}}")
        );
        let place =
            |at: u32| if order == "True" { (at % rows, at / rows) } else { (at / COLUMNS, at % COLUMNS) };
        let elements = (0..rows * COLUMNS)
            .map(place)
            .flat_map(|(row, column)| (row as f32 - 0.25 * column as f32).to_le_bytes());
        let start = [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes()].concat();
        fs::write(folder.join(name), Vec::from_iter(start.into_iter().chain(elements)))?;
    }
    Ok(())
}

/// One run of an operator that copies to so many ranks, the highest first.
pub(crate) fn links(folder: &Path, count: u32) -> Result<()> {
    let task = |number: u32| {
        let args = json!({"task type": "Memcpy", "transport type": "SDMA", "src rank": 0, "dst rank": count - number, "size": 64});
        json!({"tid": 0, "ts": 100 + number, "dur": 1, "args": args})
    };
    fs::create_dir_all(folder.join("hccl_info/allReduce_1_1"))?;
    let run = json!({"device id": "0", "traceEvents": Vec::from_iter((0..count).map(task))});
    fs::write(folder.join("hccl_info/allReduce_1_1/iter1.trace"), run.to_string())?;
    Ok(fs::write(
        folder.join("step_trace_raw_0_detail_time.csv"),
        "step_num,start_point,end_point\n1,0,100000000000\n",
    )?)
}
