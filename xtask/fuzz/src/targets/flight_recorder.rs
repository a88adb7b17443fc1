//! The dumps of PyTorch's Flight Recorder, and with them the pickle reader.

use super::analyse;
use crate::{Sample, Target};

/// A batch of messages, which the pickled sample lacks.
const BATCH: &str = r#"{"pg_config":{"0":{"ranks":"[0, 1]"}},"entries":[
{"record_id":7,"process_group":["0","default_pg"],"profiling_name":"nccl:send 0->1","is_p2p":true,"time_created_ns":5,
"input_sizes":[[2,3]],"input_dtypes":["Half"],"state":"scheduled"},
{"record_id":8,"process_group":["0","default_pg"],"profiling_name":"nccl:recv 0<-1","is_p2p":true,"time_created_ns":6},
{"record_id":9,"process_group":["0","default_pg"],"profiling_name":"nccl:coalesced","is_p2p":true,"state":"started"}]}"#;

pub(super) const DUMPS: Target = Target {
    name: "flight-recorder",
    samples: || {
        let pickled = Sample::within("flight_recorder/stuck", "nccl_trace_rank_2");
        vec![pickled, Sample::alone("rank_0.json", BATCH)]
    },
    read: |scene| analyse(&scene.folder).map(drop),
};
