//! The `tensors` table of the planted cases.

use std::path::PathBuf;

use proftool_tests::{corpus, named, proftool};
use serde_json::{Value, json};

use super::answers::{assert_has, diff, ending_with};

fn case(name: &str) -> PathBuf {
    corpus("cases/tensors").join(name)
}

#[track_caller]
fn check(status: i32, name: &str) -> Value {
    ending_with(status, proftool!("tensor", "check", case(name), "--format=json"))
}

#[test]
fn checksums_show_differences_and_pass_nothing() {
    assert_eq!(diff(1, &case("msprobe-xor-base"), &case("msprobe-xor-nan"))["different"], 7);
    proftool!("tensor", "check", case("msprobe-xor-nan")).error();
}

#[test]
fn unwritten_buffers_and_absorbed_infs_are_not_blamed() {
    assert_eq!(check(0, "msprobe-buffer")["with_nan"], 0);
    assert_has(
        &check(1, "msprobe-harmless-inf"),
        json!({"first_inf": {"line": 13}, "first_nan": {"line": 15}}),
    );
}

#[test]
fn numbered_files_pair_by_name_when_their_numbers_shift() {
    let result = diff(1, &case("activations-original"), &case("activations-refactored"));
    assert!(result["first_difference"]["name"].as_str().unwrap().contains("h.3.mlp"), "{result}");
}

#[test]
fn ordinary_checkpoints_and_new_types_open() {
    for name in ["dict_subclass.pt", "no_crc.pt", "npu.pt"] {
        assert_has(&check(1, name), json!({"with_nan": 1, "first_nan": {"nan": 1}, "problems": []}));
    }
    for name in ["namespace.pt", "mx.safetensors", "named.npy", "titles.npy"] {
        assert!(check(0, name)["checked"].as_u64() > Some(0), "{name}");
    }
    let stats = proftool!("tensor", "stats", case("mx.safetensors"), "--format=json").json();
    assert_has(named(&stats["tensors"], "scale"), json!({"min": 0.5, "max": 2.0}));
    assert!(check(1, "checkpoints/order.pt")["first_nan"]["name"].as_str().unwrap().starts_with("encoder"));
}

#[test]
fn a_changed_weight_is_found_in_each_kind_of_checkpoint() {
    for pair in [
        ["a.pt", "b_full.pt"],
        ["a.pt", "b_ddp.pt"],
        ["a_bin", "b_bin"],
        ["a_dcp", "b_dcp"],
        ["a.pt", "b_dcp"],
    ] {
        let [base, new] = pair.map(|name| case("checkpoints").join(name));
        let result = diff(1, &base, &new);
        assert_has(&result, json!({"different": 1, "first_difference": {"worst_index": [3, 5]}}));
        let name = result["first_difference"]["name"].as_str().unwrap();
        assert!(name.ends_with("transformer.h.1.mlp.c_fc.weight"), "{pair:?}: {name}");
    }
}
