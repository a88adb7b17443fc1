//! The behaviour of libotf2's anchor file.

use proftool_otf2::{
    Anchor, Compression, Error, LocationRef, Properties, Substrate, Version, WriteOptions, def,
};

fn listed(properties: &Properties) -> Vec<String> {
    properties.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

#[test]
fn upstream_anchor_file_behaviour() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("not/there/yet/anchor.otf2");
    let options = WriteOptions::new().event_chunk_size(1 << 20).definition_chunk_size(4 << 20);
    let mut archive = options
        .machine_name("a machine")
        .creator("a creator")
        .description("some words")
        .create(&path)
        .unwrap();
    for id in 0..123 {
        archive.define(def::Location { id: LocationRef(id), ..Default::default() }).unwrap();
    }
    for number in 123..456 {
        archive.string(number.to_string()).unwrap();
    }

    let properties = archive.properties();
    let bad_names = [
        "",
        "foo",
        "::foo",
        "::foo::bar",
        "foo::::",
        "::::foo",
        "foo::",
        "foo::bar::",
        "foo::ba ::baz",
        "foo::bar::ba ",
    ];
    for name in bad_names {
        assert!(
            matches!(properties.set(name, "value", true), Err(Error::PropertyNameInvalid { .. })),
            "{name:?}"
        );
    }
    properties.set("foo::absent", "", false).unwrap();
    assert!(properties.is_empty());

    properties.set("foo::first", "One", false).unwrap();
    properties.set("Foo::bar::second_2", "two", false).unwrap();
    assert!(matches!(properties.set("FOO::FIRST", "again", false), Err(Error::PropertyExists { .. })));
    properties.set("foo::first", "Replaced", true).unwrap();
    for _ in 0..3 {
        properties.set("foo::passing", "here", false).unwrap();
        properties.set_bool("foo::yes", true, true).unwrap();
        properties.set("foo::passing", "", false).unwrap();
    }
    properties.set_bool("foo::no", false, false).unwrap();
    assert!(matches!(properties.set("foo::passing", "", true), Err(Error::PropertyNotFound { .. })));
    archive.finish().unwrap();

    let anchor = Anchor::read(&path).unwrap();
    assert_eq!(anchor.version, Version { major: 3, minor: 2, bugfix: 0 });
    assert_eq!((anchor.event_chunk_size, anchor.definition_chunk_size), (1 << 20, 4 << 20));
    assert_eq!((anchor.substrate, anchor.compression), (Substrate::POSIX, Compression::NONE));
    assert_eq!(
        [&anchor.machine_name, &anchor.creator, &anchor.description],
        [&"a machine", &"a creator", &"some words"]
    );
    assert_eq!((anchor.location_count, anchor.definition_count), (123, 456));
    let properties = anchor.properties;
    assert_eq!(
        listed(&properties),
        ["FOO::FIRST=Replaced", "FOO::BAR::SECOND_2=two", "FOO::YES=true", "FOO::NO=false"]
    );
    assert_eq!(
        (properties.get_bool("FOO::YES").unwrap(), properties.get_bool("FOO::NO").unwrap()),
        (true, false)
    );
    assert!(matches!(properties.get_bool("FOO::FIRST"), Err(Error::PropertyValueInvalid { .. })));
    assert!(matches!(properties.get("FOO::PASSING"), Err(Error::PropertyNotFound { .. })));
}

#[test]
fn an_anchor_of_libotf2_is_written_back_byte_for_byte() {
    let (original, folder) =
        (crate::sample("planted-snapshots-markers/traces.otf2"), tempfile::tempdir().unwrap());
    let copy = folder.path().join("copy.otf2");
    Anchor::read(&original).unwrap().write(&copy).unwrap();
    assert_eq!(std::fs::read(copy).unwrap(), std::fs::read(original).unwrap());
}

#[test]
fn an_edit_keeps_what_a_newer_format_appends() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("newer.otf2");
    let mut bytes = std::fs::read(crate::sample("planted-imbalance/traces.otf2")).unwrap();
    bytes[7] = 4;
    bytes.splice(bytes.len() - 3..bytes.len() - 3, *b"new field");
    std::fs::write(&path, bytes).unwrap();

    let mut anchor = Anchor::read(&path).unwrap();
    anchor.properties.set("a::b", "TRUE", false).unwrap();
    anchor.write(&path).unwrap();
    let bytes = std::fs::read(&path).unwrap();
    assert!(bytes[7] == 4 && bytes.ends_with(b"new field\x02\x01\x00"));
    assert!(Anchor::read(&path).unwrap().properties.get_bool("A::B").unwrap());
}
