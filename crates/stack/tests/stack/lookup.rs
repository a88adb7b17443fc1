use proftool_stack::{GraphDebugInfo, GraphDebugInfoBuilder, StackTrace};

fn graph() -> GraphDebugInfo {
    let mut builder = GraphDebugInfoBuilder::new();
    for (node, function) in
        [("Log", "f"), ("Log", "g"), ("cond/Log", "f"), ("cond/层", "f"), ("dense/MatMul", "g")]
    {
        builder.accumulate(function, node, &StackTrace::default());
    }
    builder.build()
}

#[test]
fn the_most_exact_reading_of_a_query_wins() {
    let graph = graph();
    let cases: [(_, &[&str]); 11] = [
        ("Log@g", &["Log@g"]),
        ("Log", &["Log@f", "Log@g"]),
        ("cond/Log:0", &["cond/Log@f"]),
        ("MatMul", &["dense/MatMul@g"]),
        ("*Log", &["Log@f", "Log@g", "cond/Log@f"]),
        ("*@g", &["Log@g", "dense/MatMul@g"]),
        ("cond/?", &["cond/层@f"]),
        ("*M*l", &["dense/MatMul@g"]),
        ("Mul", &[]),
        ("Log@h", &[]),
        ("", &[]),
    ];
    for (query, expected) in cases {
        assert_eq!(graph.find(query).iter().map(|(key, _)| *key).collect::<Vec<_>>(), expected, "{query}");
    }
}

#[test]
fn near_names_forgive_slips_case_and_scopes() {
    let graph = graph();
    assert_eq!(graph.near_names("Lgo"), ["Log", "cond/Log"]);
    for query in ["matmul", "dense/MatMil", "model/block/dense/MatMul", "dense"] {
        assert_eq!(graph.near_names(query), ["dense/MatMul"], "{query}");
    }
    assert_eq!(graph.near_names("cond/Log@h")[0], "cond/Log@f");
    assert!(graph.near_names("Softmax").is_empty());
}
