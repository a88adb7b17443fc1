use proftool_stack::{Frame, StackTrace, UserRule};

#[test]
fn the_last_two_user_frames_are_a_nested_function_and_its_caller() {
    fn nested() -> StackTrace {
        StackTrace::capture()
    }
    let trace = nested();
    let user = trace.user_frames();
    assert!(user.get(-1).unwrap().function().ends_with("nested"), "{user}");
    assert!(user.get(-2).unwrap().function().ends_with("_and_its_caller"), "{user}");
    assert!(user.iter().all(|frame| frame.file().ends_with(file!())), "{user}");
    assert_eq!(trace.last_user_frame(), user.last());
}

#[test]
fn the_default_rule_knows_runtimes_and_frameworks() {
    let library = [
        ("/rustc/59807616e/library/core/src/ops/function.rs", "call_once"),
        ("library/std/src/rt.rs", "lang_start"),
        ("/home/a/.rustup/toolchains/stable/lib/rustlib/src/rust/library/alloc/src/boxed.rs", "call"),
        ("/opt/cache/registry/src/index.crates.io-1949cf8c/rayon-1.10.0/src/lib.rs", "join"),
        (r"C:\Users\a\.cargo\git\checkouts\burn-1\src\lib.rs", "add"),
        ("./nptl/pthread_create.c", "start_thread"),
        ("../sysdeps/x86_64/start.S", "_start"),
        ("/venv/lib/python3.11/site-packages/tensorflow/core/function/capture.py", "capture"),
        (r"C:\venv\Lib\site-packages\torch\nn\modules\module.py", "_call_impl"),
        ("/usr/lib/python3/dist-packages/mindspore/nn/cell.py", ""),
        ("bazel-out/tensorflow/python/framework/ops.py", "_create_op"),
        ("/usr/lib/python3.11/threading.py", "run"),
        (r"C:\Python311\Lib\threading.py", "run"),
        ("<frozen runpy>", "_run_code"),
        (Frame::UNKNOWN_FILE, "std::rt::lang_start::{{closure}}"),
        (Frame::UNKNOWN_FILE, "<alloc::boxed::Box<F> as core::ops::FnOnce<A>>::call_once"),
        (Frame::UNKNOWN_FILE, "__libc_start_main"),
        (Frame::UNKNOWN_FILE, "main"),
        (Frame::UNKNOWN_FILE, "0x7f00c0de"),
    ];
    let user = [
        ("/home/a/rustc/app/src/main.rs", "main"),
        ("/home/a/torch/train.py", "_start"),
        ("/home/a/tensorflow/model.py", "__call__"),
        ("/venv/lib/python3.11/site-packages/torchvision/models/resnet.py", "forward"),
        ("/src/tensorflow/python/util/tf_stack_test.py", "test"),
        ("<ipython-input-3>", "<module>"),
        (Frame::UNKNOWN_FILE, "app::main"),
        (Frame::UNKNOWN_FILE, "<&app::Net as core::fmt::Debug>::fmt"),
        (Frame::UNKNOWN_FILE, "solve_"),
    ];
    for (frames, is_user) in [(&library[..], false), (&user, true)] {
        for &(file, function) in frames {
            assert_eq!(UserRule::new().is_user(&Frame::new(file, 1, function)), is_user, "{file} {function}");
        }
    }
}

#[test]
fn the_rule_can_be_changed() {
    let frames = vec![
        Frame::new("train.py", 1, "main"),
        Frame::new(Frame::UNKNOWN_FILE, 0, "my_ops::add"),
        Frame::new("/site-packages/keras/layer.py", 3, "call"),
    ];
    let trace = StackTrace::from(frames);
    let last = |rule: UserRule| rule.last_user_frame(&trace).map(Frame::function);
    assert_eq!(last(UserRule::new()), Some("my_ops::add"));
    assert_eq!(last(UserRule::empty()), Some("call"));
    assert_eq!(last(UserRule::new().with_user_path("/keras/")), Some("call"));
    let without_ops = UserRule::new().with_library_crate("my-ops");
    assert_eq!(last(without_ops.clone()), Some("main"));
    assert_eq!(last(without_ops.with_library_path("/train.py")), None);
}
