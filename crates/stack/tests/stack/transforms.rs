use std::thread;

use proftool_stack::{FileFilter, Frame, SourceMap, StackTrace};

fn capture() -> StackTrace {
    StackTrace::capture()
}

fn site() -> Frame {
    capture().last().unwrap().clone()
}

/// A map that renames the function of `site`.
fn renaming(site: &Frame, function: &str) -> SourceMap {
    let map = SourceMap::new();
    map.replace([((site.file(), site.line()), Frame::new("mapped.py", 1, function))]);
    map
}

fn last_function() -> String {
    site().function().into()
}

#[test]
fn a_mapped_first_frame_prints_as_its_replacement() {
    let map = SourceMap::new();
    let _scope = map.enter();
    let first = capture().get(0).unwrap().clone();
    map.replace([((first.file(), first.line()), Frame::new("filename", 42, "function_name"))]);
    assert_eq!(capture().get(0).unwrap().to_string(), r#"File "filename", line 42, in function_name"#);
}

#[test]
fn a_trace_shares_its_map_until_first_use() {
    let site = site();
    let map = renaming(&site, "early");
    let (used, unused) = {
        let _scope = map.enter();
        (capture(), capture())
    };
    assert_eq!(used.last().unwrap().function(), "early");
    map.clone().replace(renaming(&site, "late").entries());
    assert_eq!([&used, &unused].map(|trace| trace.last().unwrap().function()), ["early", "late"]);
}

#[test]
fn mapping_takes_one_pass_and_replacing_forgets_the_old_entries() {
    let site = site();
    let map = renaming(&site, "once");
    let _scope = map.enter();
    let onward = [(("mapped.py".to_owned(), 1), Frame::new("again.py", 2, "twice"))];
    map.replace(map.entries().into_iter().chain(onward.clone()));
    assert_eq!(last_function(), "once");
    map.replace(onward);
    assert_eq!(last_function(), site.function());
}

#[test]
fn only_the_innermost_scope_of_this_thread_applies() {
    let site = site();
    let outer = renaming(&site, "outer").enter();
    {
        let _empty = SourceMap::new().enter();
        assert_eq!(last_function(), site.function());
    }
    assert_eq!(last_function(), "outer");
    assert_eq!(thread::spawn(last_function).join().unwrap(), site.function());

    let inner = renaming(&site, "inner").enter();
    drop(outer);
    assert_eq!(last_function(), "inner");
    drop(inner);
    assert!(SourceMap::current().is_none());
}

#[test]
fn a_filter_sees_exact_names_before_mapping() {
    let (whole, site) = (capture(), site());
    let filter = FileFilter::new();
    let _scopes = (filter.enter(), renaming(&site, "mapped").enter());

    filter.replace(["mapped.py", "transforms.rs"]);
    assert_eq!(last_function(), "mapped");
    filter.replace([site.file()]);
    assert_eq!(FileFilter::current().unwrap().files(), [site.file()]);
    assert_eq!(capture(), whole.iter().filter(|frame| frame.file() != site.file()).cloned().collect());
    filter.replace(whole.iter().map(Frame::file));
    assert!(capture().is_empty());
}
