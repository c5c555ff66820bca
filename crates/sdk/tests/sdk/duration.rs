use tributary_sdk::parse_duration;

#[test]
fn durations_are_exact_to_the_nanosecond() {
    for (text, nanos) in [
        ("1ns", 1),
        ("1.9ns", 1),
        ("1.001s", 1_001_000_000),
        ("1h1m1s1ms1us1ns", 3_661_001_001_001),
        ("0.3333333333333333333333h", 1_200_000_000_000),
        ("2562047h47m16.854775807s", i64::MAX as u128),
    ] {
        assert_eq!(parse_duration(text).unwrap().as_nanos(), nanos, "{text}");
    }
}

#[test]
fn malformed_negative_and_overlong_durations_are_named_in_the_error() {
    for text in ["", "1", "1d", "1h30", "-1ns", "2562047h47m16.854775808s"] {
        let error = parse_duration(text).unwrap_err().to_string();
        assert!(error.starts_with(&format!("\"{text}\" is not a duration")), "{error}");
    }
}
