//! What counts as a difference.

use proftool_tensor::{Metrics, Options, Scalar, Tensor, Tolerance};
use proftool_tests::{assert_contains, proftool};

use super::save;

fn compare<T: Scalar>(base: &[T], new: &[T]) -> Metrics {
    let scratch = tempfile::tempdir().unwrap();
    let [base, new] = [("base", base), ("new", new)]
        .map(|(name, values)| Tensor::open(save(scratch.path(), name, values), &Options::default()).unwrap());
    new.compare(&base, Tolerance::default()).unwrap().unwrap()
}

fn wave(magnitude: f64) -> Vec<f64> {
    (0..5000).map(|index| f64::from(index).sin() * magnitude).collect()
}

#[test]
fn noise_is_no_difference_and_scale_is_one_at_any_magnitude() {
    for magnitude in [1e-20, 1.0, 1e20] {
        let changed = |change: &dyn Fn(f64) -> f64| {
            wave(magnitude).into_iter().map(|value| change(value) as f32).collect::<Vec<_>>()
        };
        let base = changed(&|value| value);
        assert!(!compare(&base, &changed(&|value| value + 1e-6 * magnitude)).differs);
        let scaled = compare(&base, &changed(&|value| value * 1.001));
        assert!(
            scaled.differs
                && scaled.cosine.unwrap() > 1.0 - 1e-12
                && (scaled.scale.unwrap() - 1.001).abs() < 1e-6
        );
    }
}

#[test]
fn doubles_are_held_to_their_own_precision_over_their_whole_range() {
    for magnitude in [1e-200, 1.0, 1e200] {
        assert!(!compare(&wave(magnitude), &wave(magnitude * (1.0 + 1e-14))).differs);
        assert!(compare(&wave(magnitude), &wave(magnitude * (1.0 + 1e-8))).differs);
        let metrics = compare(&[3.0 * magnitude, 0.0], &[0.0, 4.0 * magnitude]);
        assert!(metrics.cosine == Some(0.0) && (metrics.distance / magnitude - 5.0).abs() < 1e-14);
    }
}

#[test]
fn integers_are_exact() {
    let metrics = compare(&[0, i64::MAX], &[0, i64::MAX - 1]);
    assert_eq!((metrics.differs, metrics.max_abs_error, metrics.worst.unwrap().index), (true, 1.0, vec![1]));
}

#[test]
fn a_mask_hides_nothing_and_is_no_fault() {
    for mask in [-1e4, -1e9, f32::MIN, f32::NEG_INFINITY, f32::NAN] {
        let same = compare(&[mask, 1.0, 2.0], &[mask, 1.0, 2.0000002]);
        assert_eq!((same.differs, same.new_inf, same.new_nan), (false, 0, 0));
        assert!(compare(&[mask, 1.0, 2.0], &[mask, 1.0, 2.01]).differs, "{mask}");
    }
}

#[test]
fn a_nan_that_moves_is_a_new_one() {
    let metrics = compare(&[f32::NAN, 1.0, f32::INFINITY, 1.0], &[1.0, f32::NAN, f32::NEG_INFINITY, 1.0]);
    assert_eq!(
        (metrics.new_nan, metrics.new_inf, metrics.non_finite_mismatches, metrics.within_one_thousandth),
        (1, 1, 3, 0.25)
    );
}

#[test]
fn options_override_the_defaults() {
    let scratch = tempfile::tempdir().unwrap();
    let [base, near, double] = [("base", 1.0), ("near", 1.000001), ("double", 2.0f32)]
        .map(|(name, scale)| save(scratch.path(), name, &[scale, 3.0 * scale]));
    let cases = [
        (&near, "--all", 0),
        (&near, "--rtol=1e-8", 1),
        (&double, "--rtol=1.1", 0),
        (&double, "--atol=3.1", 0),
        (&double, "--atol=2.9", 1),
        (&near, "--rtol=nan", 2),
    ];
    for (new, option, status) in cases {
        assert_eq!(proftool!("tensor", "diff", base, new, option).status, Some(status), "{option}");
    }
    assert_contains(
        &proftool!("tensor", "diff", base, double).stdout,
        &["The worst element, [1], is 6, against 3", "the base's times 2."],
    );
    assert_contains(
        &proftool!("tensor", "diff", base, save(scratch.path(), "short", &[1f32])).stdout,
        &["The shape is [1], against [2]"],
    );
}
