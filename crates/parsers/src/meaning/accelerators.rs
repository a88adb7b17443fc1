//! The parts that regions play in keeping an accelerator from its work.

use proftool_trace::{RegionKind, Role};

/// How the ranges of torch.compile, CANN and XLA begin, and the drivers' calls that load new code.
const COMPILERS: &[&str] = &[
    "_compile.compile_inner",
    "entire_frame_compile",
    "backend_compile",
    "compile_fx",
    "CachingAutotuner.benchmark_all_configs",
    "AscendCL@opCompile",
    "XlaCompile",
    "cuModuleLoad",
    "cuLibraryLoad",
    "hipModuleLoad",
];
/// The Python functions through which compiling goes, each with the end of its file's path.
const COMPILING_FRAMES: &[(&str, &str)] = &[
    ("_dynamo/convert_frame.py", "_compile"),
    ("_inductor/compile_fx.py", "compile_fx"),
    ("triton/compiler/compiler.py", "compile"),
    ("triton/runtime/autotuner.py", "_bench"),
];
const COLLECTORS: &[&str] = &["Python GC", "<built-in function collect>", "gc.collect"];

pub(super) fn role(name: &str, kind: RegionKind) -> Option<Role> {
    match name {
        _ if kind == RegionKind::Memory => copy_role(name),
        _ if COLLECTORS.contains(&name) => Some(Role::GarbageCollection),
        _ if is_compiler(name) => Some(Role::Compilation),
        "aten::_local_scalar_dense" => Some(Role::Readback),
        _ if name.starts_with("Dequeue@") => Some(Role::Dispatch),
        _ => (name == super::names::STEP).then_some(Role::Step),
    }
}

fn is_compiler(name: &str) -> bool {
    let is_frame = |(file, _): (&str, u32)| {
        let function = name.rsplit(": ").next();
        COMPILING_FRAMES.iter().any(|&(end, own)| file.ends_with(end) && function == Some(own))
    };
    COMPILERS.iter().any(|start| name.starts_with(start))
        || name.ends_with("(dynamo_timed)")
        || super::source_position(name).is_some_and(is_frame)
}

/// Kineto writes `Memcpy HtoD (Pageable -> Device)`, XLA `MemcpyH2D` and ROCm `CopyHostToDevice`.
fn copy_role(name: &str) -> Option<Role> {
    let name = name.to_ascii_lowercase().replace('_', "");
    let has_any = |words: [&str; 3]| words.iter().any(|word| name.contains(word));
    let is_to_host = has_any(["dtoh", "d2h", "devicetohost"]);
    (is_to_host || has_any(["htod", "h2d", "hosttodevice"]))
        .then(|| Role::Copy { is_to_host, is_pageable: name.contains("pageable") })
}
