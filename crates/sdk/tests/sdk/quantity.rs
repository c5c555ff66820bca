use serde_json::json;
use tributary_sdk::{Quantity, QuantityError};

fn q(text: &str) -> Quantity {
    text.parse().unwrap()
}

#[test]
fn quantities_print_in_canonical_form_and_read_back_equal() {
    let pairs = "0=0 -0Gi=0 0e999=0 +1=1 1.=1 .5=500m 1.5=1500m 1000=1k 1000m=1 1024=1024 0.000001=1u \
        1.5Gi=1536Mi 1024Ki=1Mi 0.5Ki=512 1.5Ki=1536 1.0001Ki=1024102400u -2048Mi=-2Gi 1024Ei=1024Ei \
        1e3=1e3 1E3=1e3 1e+4=10e3 1e0=1 1e-3=1e-3 1E=1E 1000E=1000E 9007199254740993=9007199254740993 \
        0.1n=1n -1.1n=-2n 1e-999=1e-9";
    for (text, canonical) in pairs.split(' ').map(|pair| pair.split_once('=').unwrap()) {
        assert_eq!(q(text).to_string(), canonical, "{text}");
        assert_eq!(q(canonical), q(text));
    }
}

#[test]
fn sums_are_exact_and_print_alike_in_any_order() {
    for (terms, total) in [
        (["0.1", "0.2", "700m"], "1"),
        (["1.5Gi", "512Mi", "0"], "2Gi"),
        (["500m", "1.5Gi", "1e3"], "1610613736500m"),
        (["1Ki", "1k", "24"], "2Ki"),
        (["1e3", "2e3", "0"], "3e3"),
    ] {
        assert_eq!(Quantity::sum(terms.map(q)).unwrap().to_string(), total);
        assert_eq!(Quantity::sum(terms.map(q).into_iter().rev()).unwrap().to_string(), total);
    }
    assert_eq!(q("1Gi").checked_sub(q("1.5Gi")).unwrap().to_string(), "-512Mi");
}

#[test]
fn quantities_compare_by_value() {
    assert_eq!(q("1Ki"), Quantity::from(1024));
    assert!([q("-1"), Quantity::ZERO, q("999m"), q("1G"), q("1Gi")].is_sorted_by(|a, b| a < b));
    assert_eq!(q("250m").to_f64(), 0.25);
}

#[test]
fn json_strings_and_numbers_are_both_quantities() {
    let read: Vec<Quantity> =
        serde_json::from_str(r#"["500m", 2, -3, 0.1, 18446744073709551615]"#).unwrap();
    assert_eq!(json!(read), json!(["500m", "2", "-3", "100m", "18446744073709551615"]));
}

#[test]
fn malformed_text_is_named_in_the_error() {
    for text in
        ["", "-", ".", "Gi", "1.2.3", "1K", "1gi", "1 Gi", "1e", "1e1.5", "--1", "1é", "NaN"]
    {
        assert_eq!(text.parse::<Quantity>(), Err(QuantityError::Malformed(text.into())));
    }
}

#[test]
fn overflow_is_an_error() {
    for text in ["1e30", "-1e2147483647", "999999999999Ei", &"9".repeat(100)] {
        assert_eq!(text.parse::<Quantity>(), Err(QuantityError::Overflow), "{text}");
    }
    assert_eq!(q("1e29").checked_add(q("1e29")), Err(QuantityError::Overflow));
    assert_eq!(q("-1e29").checked_sub(q("1e29")), Err(QuantityError::Overflow));
}
