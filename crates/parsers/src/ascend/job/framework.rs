//! The framework files: which operator each task runs, and on what tensors.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use byteorder::{ByteOrder, LittleEndian as Le};
use proftool_trace::{ProblemKind, Problems};

use crate::ascend::slices::{MAGIC, Slices, TASK_LOG};
use crate::ascend::task_map::type_in_name;
use crate::ascend::{Error, TaskMap, files};

/// The data types in the order of their numbers, which start at 27 in text and at 30 in binary.
const DATA_TYPES: [&str; 16] = [
    "BOOL", "INT", "INT8", "INT16", "INT32", "INT64", "UINT", "UINT8", "UINT16", "UINT32", "UINT64", "FLOAT",
    "FLOAT16", "FLOAT32", "FLOAT64", "COMPLEX",
];
/// The formats of binary records, from 1.
const FORMATS: &str = "DEFAULT NC1KHKWHWC0 ND NCHW NHWC HWCN NC1HWC0 FRAC_Z C1HWNCOC0 FRAC_NZ NC1HWC0_C04 \
    FRACTAL_Z_C04 NDHWC FRACTAL_ZN_LSTM FRACTAL_ZN_RNN ND_RNN_BIAS NDC1HWC0 NCDHW FRACTAL_Z_3D DHWNC DHWCN";

const UNKNOWN_NAME: ProblemKind = ProblemKind::minor(
    "unknown_name",
    "names are given as hashes that `hash_dic` does not have, and the hash stands for the name",
    "copy the `hash_dic` slices with the other framework files",
);

#[derive(Clone, Copy, Debug)]
pub(in crate::ascend) struct Placement {
    pub(in crate::ascend) task: u32,
    pub(in crate::ascend) stream: u32,
    pub(in crate::ascend) blocks: u32,
}

#[derive(Debug, Default)]
pub(in crate::ascend) struct Node {
    pub(in crate::ascend) name: String,
    pub(in crate::ascend) kind: String,
    pub(in crate::ascend) placement: Option<Placement>,
    pub(in crate::ascend) tensors: Vec<Tensor>,
}

#[derive(Debug, Default)]
pub(in crate::ascend) struct Tensor {
    /// As `input_0`.
    pub(in crate::ascend) role: String,
    pub(in crate::ascend) format: String,
    pub(in crate::ascend) data_type: String,
    /// The dimensions, with commas between.
    pub(in crate::ascend) shape: String,
}

#[derive(Debug, Default)]
pub(in crate::ascend) struct Framework {
    pub(in crate::ascend) task_map: TaskMap,
    pub(in crate::ascend) nodes: Vec<Node>,
    /// The operator at each tag of the step trace.
    pub(in crate::ascend) points: BTreeMap<u64, String>,
    pub(in crate::ascend) is_binary: bool,
}

impl Framework {
    pub(super) fn read(job: &Path, device: Option<u32>, problems: &mut Problems) -> Result<Self, Error> {
        let find = |marker| Slices::find_all(job, &[marker], device);
        let mut framework = Self::default();
        let mut names = HashMap::new();
        for log in find("hash_dic")? {
            log.each_line("HASH:NAME", problems, |line| {
                let (hash, name) = line.split_once(':')?;
                names.insert(hash.parse().ok()?, name.to_owned());
                Some(())
            })?;
        }
        for log in find(TASK_LOG)? {
            if log.is_binary()? {
                framework.is_binary = true;
                framework.read_binary_tasks(&log, &names, problems)?;
            } else {
                log.each_line("NAME BLOCKS TASK STREAM", problems, |line| framework.add_text_task(line))?;
            }
        }
        for log in find("tensor_data_info")? {
            framework.read_binary_tensors(&log, problems)?;
        }
        framework.read_graph(&find("graph_desc_info")?, problems)?;
        for log in find(".point.")? {
            log.each_line("TAG NAME", problems, |line| {
                let (tag, name) = line.split_once(' ')?;
                framework.points.insert(tag.parse().ok()?, name.into());
                Some(())
            })?;
        }
        Ok(framework)
    }

    fn add_task(&mut self, name: String, kind: String, placement: Placement) {
        self.task_map.insert(placement.stream, placement.task, &name);
        self.nodes.push(Node { name, kind, placement: Some(placement), tensors: Vec::new() });
    }

    fn add_text_task(&mut self, line: &str) -> Option<()> {
        let mut words = line.split_whitespace();
        let name = words.next()?;
        let mut number = || words.next()?.parse().ok();
        let placement = Placement { blocks: number()?, task: number()?, stream: number()? };
        self.add_task(name.into(), type_in_name(name).into(), placement);
        Some(())
    }

    /// Replaces the nodes that the tasks gave by those of the graph, if there is one.
    fn read_graph(&mut self, logs: &[Slices], problems: &mut Problems) -> Result<(), Error> {
        let placements: HashMap<_, _> = self.nodes.iter().map(|node| (&*node.name, node.placement)).collect();
        let mut nodes = Vec::new();
        for log in logs {
            let has_vm_types = files::name(log.path()).contains("vm.");
            log.each_line("op_name:NAME op_type:TYPE ...", problems, |line| {
                let node = graph_node(line, has_vm_types)?;
                nodes.push(Node { placement: placements.get(&*node.name).copied().flatten(), ..node });
                Some(())
            })?;
        }
        if !nodes.is_empty() {
            self.nodes = nodes;
        }
        Ok(())
    }

    fn read_binary_tasks(
        &mut self,
        log: &Slices,
        names: &HashMap<u64, String>,
        problems: &mut Problems,
    ) -> Result<(), Error> {
        let mut unknown = Problems::default();
        let mut text = |field: &[u8]| match (field[0], Le::read_u64(&field[8..])) {
            (0, _) => {
                String::from_utf8_lossy(field[8..].split(|&byte| byte == 0).next().unwrap_or(&[])).into()
            }
            (_, hash) => names.get(&hash).cloned().unwrap_or_else(|| {
                unknown.add(UNKNOWN_NAME, || format!("{}: {hash}", log.path().display()));
                hash.to_string()
            }),
        };
        log.each_record(problems, |record: &[u8; 256]| {
            if record.starts_with(MAGIC) {
                let [blocks, stream, task] = [220, 228, 232].map(|offset| Le::read_u32(&record[offset..]));
                self.add_task(
                    text(&record[8..136]),
                    text(&record[136..200]),
                    Placement { task, stream, blocks },
                );
            }
            Ok(record.starts_with(MAGIC))
        })?;
        problems.append(unknown);
        Ok(())
    }

    fn read_binary_tensors(&mut self, log: &Slices, problems: &mut Problems) -> Result<(), Error> {
        // Each task's node, and the number of its inputs and of its outputs so far.
        let mut tasks: HashMap<_, _> = (self.nodes.iter().enumerate())
            .filter_map(|(node, Node { placement, .. })| {
                placement.map(|at| ((at.stream, at.task), (node, [0, 0])))
            })
            .collect();
        log.each_record(problems, |record: &[u8; 256]| {
            let task = tasks.get_mut(&(Le::read_u32(&record[16..]), Le::read_u32(&record[20..])));
            let Some((node, counts)) = task.filter(|_| record.starts_with(MAGIC)) else { return Ok(false) };
            for tensor in record[28..].chunks_exact(44).take(record[24].into()) {
                let mut words = [0; 11];
                Le::read_u32_into(tensor, &mut words);
                let [kind, format, data_type, dimensions @ ..] = words;
                let side = usize::from(kind != 0);
                let dimensions = dimensions.iter().filter(|&&size| size != 0).map(u32::to_string);
                self.nodes[*node].tensors.push(Tensor {
                    role: format!("{}_{}", ["input", "output"][side], counts[side]),
                    format: FORMATS
                        .split(' ')
                        .nth(format.wrapping_sub(1) as usize)
                        .unwrap_or("UNKNOWN")
                        .into(),
                    data_type: (*DATA_TYPES.get(data_type.wrapping_sub(30) as usize).unwrap_or(&"UNKNOWN"))
                        .into(),
                    shape: dimensions.collect::<Vec<_>>().join(","),
                });
                counts[side] += 1u64;
            }
            Ok(true)
        })
    }
}

fn graph_node(line: &str, has_vm_types: bool) -> Option<Node> {
    let mut node = Node::default();
    for pair in line.split_whitespace() {
        let (key, value) = pair.split_once(':')?;
        match key.split_once('_') {
            Some(("op", "name")) => node.name = value.into(),
            Some(("op", "type")) => node.kind = value.into(),
            Some((side @ ("input" | "output"), "id")) => {
                node.tensors.push(Tensor { role: format!("{side}_{value}"), ..Tensor::default() });
            }
            Some((_, "format")) => node.tensors.last_mut()?.format = value.into(),
            Some((_, "shape")) => node.tensors.last_mut()?.shape = value.trim_matches('"').into(),
            Some((_, "data_type")) => {
                let name =
                    value.parse::<usize>().ok().and_then(|number| DATA_TYPES.get(number.checked_sub(27)?));
                let name = name.filter(|_| has_vm_types).map(|name| format!("NUMBER_TYPE_{name}"));
                node.tensors.last_mut()?.data_type = name.unwrap_or(value.into());
            }
            _ => {}
        }
    }
    (!node.name.is_empty()).then_some(node)
}
