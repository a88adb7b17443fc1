//! Tensor files, and the text beside them in a dump.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use proftool_tensor::{Dtype, Options, Run, Tolerance};
use zip::write::SimpleFileOptions;

use crate::{Outcome, Sample, Scene, Target, data};

const DUMP: &str = "dumps/stored-0.1";
const GRAPH: &str = "rank_0/graphs/ms_output_trace_code_graph_0.ir";
const PICKLE: &str = "data.pkl";

pub(super) const NPY: Target = Target {
    name: "npy",
    samples: || {
        files(&[
            "structured.npy",
            "structured_utf8_names_v3.npy",
            "order_fortran.npy",
            "big_endian_complex64.npy",
            "float64_square_overflows.npy",
            "float8_e5m2_ml_dtypes.npy",
            "longdouble_x86.npy",
            "int64.npy",
            "compressed.npz",
            "mixed.safetensors",
        ])
    },
    read: |scene| measure(&scene.file),
};

pub(super) const PT: Target = Target {
    name: "pt",
    samples: || {
        let names = ["views.pt", "checkpoint.pt"];
        names.map(pickle_of).into_iter().chain(files(&names[..1])).collect()
    },
    read: |scene| match scene.file.ends_with(PICKLE) {
        true => measure(&archive_around(scene)?),
        false => measure(&scene.file),
    },
};

pub(super) const GRAPH_TEXT: Target = Target {
    name: "graph-text",
    samples: || {
        let as_mindspore = Sample { content: MINDSPORE_GRAPH.into(), ..Sample::within(DUMP, GRAPH) };
        vec![Sample::within(DUMP, GRAPH), as_mindspore]
    },
    read: |scene| measure(&scene.folder),
};

pub(super) const DUMP_TABLES: Target = Target {
    name: "dump-tables",
    samples: || {
        let tables = [
            "execution_order/ms_execution_order_graph_0.csv",
            "Net/0/0/mapping.csv",
            "Net/0/0/statistic.csv",
        ];
        let tables = tables.map(|name| Sample::within(DUMP, &format!("rank_0/{name}")));
        let probed = ["dump", "stack", "construct"]
            .map(|name| Sample::within("dumps/msprobe", &format!("step0/rank0/{name}.json")));
        tables.into_iter().chain(probed).collect()
    },
    read: |scene| measure(&scene.folder),
};

/// The kinds of line that MindSpore writes and our dumper does not.
const MINDSPORE_GRAPH: &str = r#"%para1_in.x: <Tensor[Float32], (1, 2)>  :  IsWeight: false
subgraph @kernel_graph0() {
  %0(a) = Load(%para1_in.x, UMonad[U]) cnode_attrs: {id: "1"}
      # Fullname with scope: (Default/Load-op0)
  %1(b) = PrimFunc_Sqrt(%0, Tensor(shape=[2, 1], value=
[[1.0]
 [2.0]]), "a, b", $(@outer:x))
      : (<Tensor[Float32], (1, 2)>) -> (<Tensor[Float32], (1, 2)>)
      # Fullname with scope: (Default/head/Sqrt-op0)
      # Corresponding code candidate:
      # In file /env/site-packages/mindspore/nn.py:26~32, 4~33/def construct(self):/
      # Corresponding forward node candidate:
      # inlined:In file /job/net.py:28/  y = x / 2/
  %2(c) = UpdateState(U, %1)
  Return(%2)
}
"#;

fn files(names: &[&str]) -> Vec<Sample> {
    names.iter().map(|name| Sample::file(&format!("dumps/{name}"))).collect()
}

/// A `.pt` file's pickle alone, since damage inside the archive would only fail its checksum.
fn pickle_of(name: &str) -> Sample {
    let read = || -> zip::result::ZipResult<Vec<u8>> {
        let mut archive = zip::ZipArchive::new(File::open(data("dumps").join(name))?)?;
        let mut content = Vec::new();
        io::copy(&mut archive.by_name(&name.replace(".pt", "/data.pkl"))?, &mut content)?;
        Ok(content)
    };
    Sample::alone(PICKLE, read().expect("a sample"))
}

fn archive_around(scene: &Scene) -> zip::result::ZipResult<std::path::PathBuf> {
    let path = scene.folder.join("around.pt");
    let mut archive = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    archive.start_file("x/data.pkl", stored)?;
    archive.write_all(&fs::read(&scene.file)?)?;
    for key in 0..8 {
        archive.start_file(format!("x/data/{key}"), stored)?;
        archive.write_all(&Vec::from_iter(0..=255))?;
    }
    fs::write(&path, archive.finish()?.into_inner())?;
    Ok(path)
}

/// Whatever opens must give statistics or an error, and must not differ from itself.
fn measure(path: &Path) -> Outcome {
    let mut options = Options::default();
    options.dtypes = vec![Dtype::BFloat16, Dtype::Float8E5M2];
    let run = Run::open(path, &options)?;
    let survey = run.survey(&|_, _| {})?;
    if let Some(tensor) = run.only_tensor() {
        tensor.histogram(&survey.tensors[0].summary.stats, 16, 1000)?;
    }
    assert!(!run.diff(&run, Tolerance::default(), &|_, _| {})?.has_fault(), "a run differs from itself");
    Ok(())
}
