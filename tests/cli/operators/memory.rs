//! The peak of memory, its owners and its growth.

use proftool_tests::assert_contains;
use serde_json::json;

use super::{BACKWARD, MAIN, Trace, columns};

/// Each of three steps keeps 100 bytes, and has 5,000 more until the backward thread releases them.
fn leaking_run(has_totals: bool) -> Trace {
    let (mut trace, mut total) = (Trace::default(), 1000);
    for step in 1..=3 {
        let ts = 1000 * step;
        trace.span(MAIN, "user_annotation", &format!("ProfilerStep#{step}"), [ts, 900], json!({}));
        trace.frame("model.py(7): forward", [ts + 10, 200]);
        trace.span(MAIN, "cpu_op", "aten::sum", [ts + 20, 10], json!({}));
        trace.frame(&format!("nn.Module: Linear_{step}"), [ts + 50, 100]);
        trace.span(MAIN, "cpu_op", "aten::linear", [ts + 60, 20], json!({}));
        trace.span(MAIN, "cpu_op", "aten::empty", [ts + 62, 10], json!({}));
        for (tid, ts, address, bytes) in
            [(MAIN, ts + 25, step, 100), (MAIN, ts + 65, 77, 5000), (BACKWARD, ts + 500, 77, -5000)]
        {
            total += bytes;
            let mut args = json!({"Device Type": 1, "Device Id": 2, "Bytes": bytes});
            if has_totals {
                (args["Addr"], args["Total Allocated"], args["Total Reserved"]) =
                    (json!(address), json!(total), json!(8192));
            }
            trace
                .events
                .push(json!({"ph": "i", "name": "[memory]", "pid": 9, "tid": tid, "ts": ts, "args": args}));
        }
    }
    trace
}

#[test]
fn the_peak_is_shared_among_what_is_live_then() {
    for (has_totals, earlier) in [(true, 1000), (false, 0)] {
        let devices = &leaking_run(has_totals).json("memory")["devices"];
        assert_eq!(
            columns(
                devices,
                &[
                    "rank",
                    "device",
                    "peak_bytes",
                    "peak_ns",
                    "peak_step",
                    "earlier_bytes",
                    "growth_per_step_bytes"
                ]
            ),
            json!([[0, 2, 5300 + earlier, 2_065_000, 3, earlier, 100]])
        );
        assert_eq!(
            columns(&devices[0]["owners"], &["operator", "module", "file", "line", "blocks", "bytes"]),
            json!([
                ["aten::linear", "Linear", "model.py", 7, 1, 5000],
                ["aten::sum", null, "model.py", 7, 3, 300]
            ])
        );
    }
}

#[test]
fn growth_in_every_step_is_pointed_out() {
    let trace = leaking_run(true);
    assert_contains(
        &trace.run("memory").success(),
        &["+100 B a step, and every step grows", "8.000 KiB then, of which 23%"],
    );
    let selected = trace.json("memory --step 2");
    assert_eq!(columns(&selected["devices"], &["peak_bytes", "earlier_bytes"]), json!([[6200, 1100]]));
}
