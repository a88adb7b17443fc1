//! Dumps a Rust program's operators in MindSpore's layout.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use proftool_stack::StackTrace;

use super::disk::{append_line, write_whole};
use super::file::refuse_parent_folders;
use super::graph::Graph;
use super::{Config, DumpError, OperatorId, SavedData, TensorView, dump_to_file, statistics};
use crate::Dtype;
use crate::run::{STATISTIC_FILE, file_name_of, ir_path, order_path};

/// Writes the tensors, the execution order and the callers' stacks of one rank.
///
/// Tensors are written at once. The order and the stacks are written after each iteration that added to
/// them, and when the dumper is dropped, as it is in a panic. The crate's front page has an example.
#[derive(Debug)]
pub struct Dumper {
    config: Config,
    /// The rank's folder.
    folder: PathBuf,
    iteration: u64,
    /// Whether this iteration has called anything.
    has_calls: bool,
    graph: Graph,
    saved_nodes: usize,
    /// The time in the latest file's name, in microseconds.
    time: u64,
}

impl Dumper {
    /// Starts iteration 0. It refuses a folder that holds an earlier dump of this rank.
    pub fn new(config: Config) -> Result<Self, DumpError> {
        refuse_parent_folders(&config.path)?;
        if config.net_name.is_empty()
            || !config.net_name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        {
            return Err(DumpError::Config(format!(
                "net_name is {:?}; expected letters, digits, - and _",
                config.net_name
            )));
        }
        let folder = config.path.join(format!("rank_{}", config.rank));
        if folder.join("execution_order").exists() || folder.join(&config.net_name).exists() {
            return Err(DumpError::Exists(folder));
        }
        if config.iterations.as_ref().is_none_or(|ranges| !ranges.is_empty()) {
            write_whole(&folder.join(".dump_metadata/data_dump.json"), &[config.to_json().as_bytes()])?;
        }
        Ok(Self {
            config,
            folder,
            iteration: 0,
            has_calls: false,
            graph: Graph::default(),
            saved_nodes: 0,
            time: 0,
        })
    }

    /// Whether the configuration selects this iteration. If not, [`record`](Self::record) does nothing.
    pub fn is_active(&self) -> bool {
        self.config
            .iterations
            .as_ref()
            .is_none_or(|ranges| ranges.iter().any(|range| range.contains(&self.iteration)))
    }

    /// Records a call of `operator`, which is its scopes and type, as in `head/fc1/MatMul`. Its full name
    /// is then `Default/head/fc1/MatMul-op0`, with the next number for each further call in an iteration.
    ///
    /// The source line is the caller's. Mark a function that wraps this `#[track_caller]`, and it is that
    /// function's caller's.
    #[track_caller]
    pub fn record(
        &mut self,
        operator: &str,
        inputs: &[TensorView<'_>],
        outputs: &[TensorView<'_>],
    ) -> Result<OperatorId, DumpError> {
        if !self.is_active() {
            return Ok(OperatorId(None));
        }
        let kind = operator.rsplit('/').next().unwrap_or_default();
        let is_plain = |c: char| c.is_alphanumeric() || "-_".contains(c);
        if matches!(kind, "" | "Parameter")
            || !kind.chars().all(is_plain)
            || !operator.chars().all(|c| is_plain(c) || "/.".contains(c))
        {
            return Err(DumpError::InvalidName(operator.into()));
        }
        inputs.iter().chain(outputs).try_for_each(|tensor| tensor.checked_shape().map(drop))?;
        let producers = inputs.iter().map(|input| input.producer.0).collect();
        let node = self.graph.call(format!("Default/{operator}"), StackTrace::capture_caller(), producers);
        self.has_calls = true;
        let name = &self.graph.nodes[node].name;
        if self.config.kernels.as_ref().is_none_or(|kernels| {
            kernels.iter().any(|kernel| kernel == name || kernel.eq_ignore_ascii_case(kind))
        }) {
            let name = file_name_of(name);
            for (side, tensors, is_wanted) in
                [("input", inputs, self.config.inputs), ("output", outputs, self.config.outputs)]
            {
                for (slot, &tensor) in
                    tensors.iter().enumerate().filter(|(_, tensor)| is_wanted && !tensor.bytes.is_empty())
                {
                    self.save([kind, &name, side], slot, tensor)?;
                }
            }
        }
        Ok(OperatorId(Some(node)))
    }

    /// Ends this iteration and starts the next.
    pub fn next_iteration(&mut self) -> Result<(), DumpError> {
        self.save_graph()?;
        self.graph.end_iteration();
        self.iteration += 1;
        Ok(())
    }

    /// Ends the dump. Dropping the dumper does too, but cannot report an error.
    pub fn finish(mut self) -> Result<(), DumpError> {
        self.save_graph()
    }

    fn save(
        &mut self,
        [kind, name, side]: [&str; 3],
        slot: usize,
        tensor: TensorView<'_>,
    ) -> Result<(), DumpError> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64);
        self.time = now.max(self.time + 1);
        let (time, dtype) = (self.time, tensor.dtype);
        let folder = self.folder.join(format!("{}/0/{}", self.config.net_name, self.iteration));
        if self.config.saved_data != SavedData::Statistic {
            dump_to_file(
                folder.join(format!(
                    "{kind}.{name}.0.0.{time}.{side}.{slot}.DefaultFormat.{}",
                    type_name(dtype)
                )),
                tensor,
            )?;
        }
        if self.config.saved_data != SavedData::Tensor {
            let row = format!("{kind},{name},0,0,{time},{side},{slot},{}", statistics::cells(tensor));
            append_line(&folder.join(STATISTIC_FILE), statistics::HEADER, &row)?;
        }
        Ok(())
    }

    fn save_graph(&mut self) -> Result<(), DumpError> {
        if self.saved_nodes < self.graph.nodes.len() {
            write_whole(&order_path(&self.folder, "0"), &[self.graph.order_list().as_bytes()])?;
            write_whole(&ir_path(&self.folder, "0"), &[self.graph.text().as_bytes()])?;
            write_whole(&self.folder.join("graphs/debug_info.pb"), &[&self.graph.debug_info()])?;
            self.saved_nodes = self.graph.nodes.len();
        }
        if std::mem::take(&mut self.has_calls) {
            let path = self.folder.join("execution_order/ms_global_execution_order_graph_0.csv");
            append_line(&path, "", &self.iteration.to_string())?;
        }
        Ok(())
    }
}

impl Drop for Dumper {
    fn drop(&mut self) {
        let _ = self.save_graph();
    }
}

/// MindSpore's name for a type.
fn type_name(dtype: Dtype) -> String {
    match dtype {
        Dtype::Float8E4M3 => "Float8E4M3FN".into(),
        _ => format!("{dtype:?}"),
    }
}
