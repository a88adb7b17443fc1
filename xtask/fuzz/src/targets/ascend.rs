//! The logs of a raw job, and the tables of current profilers.

use proftool_parsers::ascend::{hccl, job};

use super::analyse;
use crate::{Outcome, Sample, Scene, Target};

const JOB: &str = "ascend/job";
const BINARY_FRAMEWORK: &str = "ascend/binary-framework";

pub(super) const AICPU: Target = Target {
    name: "aicpu",
    samples: || {
        vec![
            Sample::file("ascend/aicpu-slices/one-stamp/data/DATA_PREPROCESS.dev.AICPU.0.slice_0"),
            Sample::file("ascend/aicpu-slices/two-stamp/data/DATA_PREPROCESS.dev.AICPU.0.slice_0"),
            Sample::within(JOB, "data/DATA_PREPROCESS.AICPU.4.slice_0"),
        ]
    },
    read: read_job,
};

pub(super) const HWTS: Target = Target {
    name: "hwts",
    samples: || vec![Sample::within(JOB, "data/hwts.data.4.slice_0")],
    read: read_job,
};

pub(super) const STEP_TRACE: Target = Target {
    name: "step-trace",
    samples: || {
        let name = "data/training_trace.46.dev.tag.4.slice_0";
        vec![Sample::within(JOB, name), Sample::file(&format!("{JOB}/{name}"))]
    },
    read: read_job,
};

pub(super) const FRAMEWORK: Target = Target {
    name: "framework",
    samples: || {
        let text = ["task_desc_info", "graph_desc_info", "point"]
            .map(|log| Sample::within(JOB, &format!("Framework.vm.{log}.4.slice_0")));
        let binary = ["task_desc_info", "tensor_data_info", "hash_dic"].map(|log| {
            let (mut sample, hwts) = (
                Sample::within(BINARY_FRAMEWORK, &format!("Framework.{log}.4.slice_0")),
                Sample::file(&format!("{JOB}/data/hwts.data.4.slice_0")),
            );
            sample.others.push((hwts.name, hwts.content));
            sample
        });
        text.into_iter().chain(binary).collect()
    },
    read: read_job,
};

pub(super) const HCCL: Target = Target {
    name: "hccl",
    samples: || {
        let names = ["hccl_info/allReduce_1_1/iter2.trace", "step_trace_raw_0_detail_time.csv"];
        let mut samples = names.map(|name| Sample::within("ascend/hccl-rdma", name));
        for sample in &mut samples {
            sample.others.retain(|(other, _)| names.iter().any(|name| other.ends_with(name)));
        }
        samples.into()
    },
    read: |scene| {
        let mut options = hccl::Options::new(0);
        options.step_trace = Some(scene.folder.join("step_trace_raw_0_detail_time.csv"));
        hccl::write_table(scene.folder.join("hccl_info"), &scene.output, &options)?;
        analyse(&scene.folder).map(drop)
    },
};

pub(super) const TABLES: Target = Target {
    name: "ascend-tables",
    samples: || {
        let names = [
            "host_0_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv",
            "host_0_ascend_pt/profiler_metadata.json",
            "host_1_ascend_ms/ASCEND_PROFILER_OUTPUT/step_trace_time.csv",
            "host_1_ascend_ms/ASCEND_PROFILER_OUTPUT/communication.json",
            "host_1_ascend_ms/ASCEND_PROFILER_OUTPUT/communication_matrix.json",
        ];
        names.map(|name| Sample::within("ascend/ranks", name)).into()
    },
    read: |scene| analyse(&scene.folder).map(drop),
};

fn read_job(scene: &Scene) -> Outcome {
    job::write_tables(&scene.folder, &scene.output, &Default::default())?;
    analyse(&scene.folder).map(drop)
}
