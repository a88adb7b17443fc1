//! TensorFlow's files against what TensorFlow loads from them.

use std::fs;

use proftool_stack::GraphDebugInfo;
use proftool_tests::{assert_contains, corpus, proftool};
use serde_json::{Value, json};

const NEW_FORM: [&str; 3] = ["builder_three_nodes", "builder_variety", "saved_model_tf2.22"];
const OLD_FORM: &str = "saved_model_tf2.12";

fn expected(name: &str) -> Value {
    serde_json::from_slice(&fs::read(corpus(&format!("stacks/{name}.expected.json"))).unwrap()).unwrap()
}

#[test]
fn the_samples_load_to_their_expected_traces() {
    for name in NEW_FORM.into_iter().chain([OLD_FORM]) {
        let mut result =
            proftool!("stack", "show", corpus(&format!("stacks/{name}.pb")), "--format", "json").json();
        for trace in result["traces"].as_object_mut().unwrap().values_mut() {
            let frames = trace.as_array_mut().unwrap();
            frames
                .iter_mut()
                .for_each(|frame| *frame = json!([frame["file"], frame["line"], frame["function"]]));
            if name == OLD_FORM {
                frames.reverse();
            }
        }
        assert_eq!(
            result,
            json!({"traces": expected(name)["traces"], "problems": [], "notes": []}),
            "{name}"
        );
    }
}

#[test]
fn the_text_form_is_tensorflows_and_a_rewrite_is_no_larger() {
    for name in NEW_FORM {
        let file = corpus(&format!("stacks/{name}.pb"));
        let info = GraphDebugInfo::open(&file).unwrap();
        let (key, trace) = info.iter().next().unwrap();
        assert_eq!(json!({key: trace.to_string()}), expected(name)["text"], "{name}");

        let bytes = info.to_bytes();
        assert!(bytes.len() as u64 <= fs::metadata(file).unwrap().len(), "{name}");
        assert_eq!(GraphDebugInfo::from_bytes(&bytes).unwrap(), info, "{name}");
    }
}

#[test]
fn the_planted_operators_are_quoted_from_their_source() {
    for (name, node) in [("saved_model_tf2.22", "unsafe_log"), (OLD_FORM, "unsafe_sqrt")] {
        let file = corpus(&format!("stacks/{name}.pb"));
        let text = proftool!("stack", "show", file, node, "--source", corpus("stacks/source")).success();
        assert_contains(&text, &[&format!("(h, name=\"{node}\")")]);
    }
}
