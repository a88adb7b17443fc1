//! A graph's text: its nodes, with their inputs and source lines.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::file_name_of;
use crate::SourceLine;
use crate::run::source::is_user_file;
use crate::run::text::lines;

/// A line that [`Dumper`](crate::Dumper) adds to MindSpore's form.
pub(crate) const FINAL_NAMES: &str = "# Files have the names in this text";

#[derive(Default)]
pub(super) struct Ir {
    pub(super) has_final_names: bool,
    pub(super) nodes: Vec<Node>,
    pub(super) by_name: FxHashMap<String, usize>,
    /// The parameters that are not weights, as file names spell them.
    pub(super) inputs: FxHashSet<String>,
}

#[derive(Default)]
pub(super) struct Node {
    pub(super) name: String,
    pub(super) kind: String,
    pub(super) inputs: Vec<Input>,
    pub(super) source: Option<Arc<SourceLine>>,
}

pub(super) enum Input {
    /// Always an earlier one.
    Node(usize),
    Parameter(String),
    Constant,
    Unknown,
}

/// One of the stacks in the comments below a node.
#[derive(Clone, Copy, Default, PartialEq)]
struct Stack {
    number: usize,
    /// Whether it is of the forward operator that a gradient belongs to.
    is_forward: bool,
}

/// Where a frame is from.
#[derive(Clone, Copy, Default, PartialEq)]
struct Origin {
    is_user: bool,
    stack: Stack,
}

impl Origin {
    /// Frames run outermost first, so a later one of the same stack is better. A gradient's own stack reaches
    /// the user's code only at the training loop, so its forward stack is better.
    fn replaces(self, earlier: Self) -> bool {
        self == earlier || (self.is_user, self.stack.is_forward) > (earlier.is_user, earlier.stack.is_forward)
    }
}

impl Ir {
    pub(super) fn parse(text: &str) -> Self {
        let mut graph = Self::default();
        let mut labels = FxHashMap::default();
        let mut user_files = FxHashMap::default();
        // The stack that is being read, and the frame that gave the node its line.
        let (mut stack, mut best) = (Stack::default(), Origin::default());
        let mut rest = text;
        for whole_line in lines(text) {
            let here = &rest[whole_line.len() - whole_line.trim_start().len()..];
            rest = &rest[whole_line.len()..];
            let line = whole_line.trim();
            if line == FINAL_NAMES {
                graph.has_final_names = true;
            } else if line.starts_with("subgraph @") {
                labels.clear();
            } else if line.starts_with("%para") && line.ends_with("IsWeight: false") {
                let name = line.split(':').next().and_then(|label| label.split_once('_'));
                graph.inputs.extend(name.map(|(_, name)| file_name_of(name.trim())));
            } else if line.starts_with("Return(") {
                graph.nodes.push(Node::default());
            } else if let Some((label, call)) = line
                .strip_prefix('%')
                .filter(|line| line.starts_with(|c: char| c.is_ascii_digit()))
                .and_then(|line| line.split_once(" = "))
            {
                let (kind, _) = call.split_once('(').unwrap_or((call, ""));
                // A constant among the arguments can run over several lines.
                let arguments =
                    here[line.len() - call.len() + kind.len()..].strip_prefix('(').unwrap_or_default();
                let inputs = split_arguments(arguments)
                    .into_iter()
                    .filter_map(|argument| graph.input(argument, &labels))
                    .collect();
                labels.insert(label.split('(').next().unwrap_or_default(), graph.nodes.len());
                graph.nodes.push(Node {
                    kind: kind.trim_start_matches("PrimFunc_").into(),
                    inputs,
                    ..Node::default()
                });
                (stack, best) = Default::default();
            } else if let (Some(comment), Some(node)) =
                (line.strip_prefix('#').map(str::trim_start), graph.nodes.last_mut())
            {
                if let Some(name) = comment
                    .strip_prefix("Fullname with scope: (")
                    .or_else(|| comment.strip_prefix("fullname_with_scope: ("))
                {
                    node.name = name.strip_suffix(')').unwrap_or(name).into();
                } else if comment.starts_with("Corresponding ") {
                    stack = Stack { number: stack.number + 1, is_forward: comment.contains("forward") };
                } else if let Some((path, line, code)) = frame(comment) {
                    let is_user = *user_files.entry(path).or_insert_with(|| is_user_file(path));
                    let origin = Origin { is_user, stack };
                    if node.source.is_none() || origin.replaces(best) {
                        (node.source, best) = (Some(SourceLine::new(path, line, code).into()), origin);
                    }
                }
            }
        }
        graph.by_name =
            graph.nodes.iter().enumerate().map(|(index, node)| (node.name.clone(), index)).collect();
        graph
    }

    /// Gives `None` for the arguments that only put side effects in order.
    fn input(&self, argument: &str, labels: &FxHashMap<&str, usize>) -> Option<Input> {
        if matches!(argument, "" | "U" | "IO" | "UMonad[U]" | "IOMonad[IO]") {
            return None;
        }
        let Some(label) = argument.strip_prefix('%') else {
            return Some(if argument.starts_with('$') { Input::Unknown } else { Input::Constant });
        };
        match (labels.get(label), label.strip_prefix("para").and_then(|rest| rest.split_once('_'))) {
            (Some(&node), _) => (self.nodes[node].kind != "UpdateState").then_some(Input::Node(node)),
            (_, Some((_, name))) => Some(Input::Parameter(name.into())),
            _ => Some(Input::Unknown),
        }
    }
}

/// The arguments up to the bracket that closes a call, or the end of its node if none does.
fn split_arguments(text: &str) -> Vec<&str> {
    let is_of_node =
        |(index, line): &(usize, &str)| *index == 0 || !line.trim_start().starts_with(['%', ':', '#']);
    let length = lines(text).enumerate().take_while(is_of_node).map(|(_, line)| line.len()).sum();
    let (mut arguments, mut start, mut depth, mut is_quoted) = (Vec::new(), 0, 0usize, false);
    for (at, byte) in text.bytes().take(length).enumerate() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth > 0 => depth -= 1,
            b',' | b')' if depth == 0 => {
                arguments.push(text[start..at].trim());
                start = at + 1;
                if byte == b')' {
                    break;
                }
            }
            _ => {}
        }
    }
    arguments
}

/// Reads `In file <path>:<line>[~<line>][, <columns>]/<text>/`. Both the path and the text can hold `/` and `:`.
fn frame(comment: &str) -> Option<(&str, u32, &str)> {
    let text = comment.trim_start_matches("inlined:").strip_prefix("In file ")?;
    text.match_indices(':').find_map(|(at, _)| {
        let (position, code) = text[at + 1..].split_at(
            text[at + 1..]
                .find(|c: char| !c.is_ascii_digit() && !"~, ".contains(c))
                .unwrap_or(text.len() - at - 1),
        );
        let line = position.split(['~', ',']).next()?.parse().ok()?;
        let code = if code.is_empty() { code } else { code.strip_prefix('/')? };
        Some((&text[..at], line, code.strip_suffix('/').unwrap_or(code)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_of_both_versions_are_read() {
        assert_eq!(frame("In file /a/m.py:28, 15~26/  x = a/b:3/c/"), Some(("/a/m.py", 28, "  x = a/b:3/c")));
        assert_eq!(
            frame("In file /12:30pm/m.py:26~32, 4~33/def f():/"),
            Some(("/12:30pm/m.py", 26, "def f():"))
        );
        assert_eq!(frame("inlined:In file C:\\m.py:31/y/"), Some(("C:\\m.py", 31, "y")));
    }

    #[test]
    fn a_gradient_takes_the_line_of_its_first_forward_stack() {
        let graph = Ir::parse(
            "%0(a) = Load(%para1_fc.w, U)\n%1(b) = PrimFunc_Mul(Tensor(value=\n[[1, 2]\n [3]]), \"a, (b\", %0) attrs: {x: (1)}\n\
             # Fullname with scope: (Gradients/Mul-op0)\n# In file train.py:5/grad()/\n\
             # Corresponding forward node candidate:\n# In file net.py:9/head()/\n# In file net.py:3/a * b/\n\
             # In file /site-packages/mindspore/ops.py:7/mul/\n\
             # Corresponding forward node candidate:\n# In file net.py:4/c * d/\n",
        );
        let node = &graph.nodes[graph.by_name["Gradients/Mul-op0"]];
        assert_eq!(node.source.as_deref(), Some(&SourceLine::new("net.py", 3, "a * b")));
        assert!(matches!(node.inputs[..], [Input::Constant, Input::Constant, Input::Node(0)]));
        assert!(matches!(&graph.nodes[0].inputs[..], [Input::Parameter(name)] if name == "fc.w"));
    }
}
