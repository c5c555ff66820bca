use super::error;

#[test]
fn an_endless_loop_is_stopped_at_its_line_even_under_pcall() {
    let body = "while true do pcall(function()\nwhile true do end\nend) end";
    assert_eq!(error(body), "script:2: still running after 10 million steps");
}

#[test]
fn endless_recursion_is_an_error() {
    assert_eq!(error("local function f()\nreturn 1 + f() end f()"), "script:2: stack overflow");
}

#[test]
fn a_huge_string_is_refused_before_it_is_made() {
    for body in [
        "local s = 'x' while true do s = s .. s end",
        "pcall(string.rep, 'xx', 1e18) return 'caught'",
        "local s, t = ('x'):rep(2^20), {} for i = 1, 999 do t[i] = s end return table.concat(t)",
    ] {
        assert_eq!(error(body), "script:1: a string would be longer than 16 MiB");
    }
}

#[test]
fn what_json_cannot_hold_is_named_by_its_path() {
    for (body, expected) in [
        ("local t = {} t.a = {t} return t", "status.it.a[1] is a table that contains itself"),
        ("return {a = print}", "status.it.a is a function, which JSON cannot hold"),
        ("local zero = 0 return {zero / zero}", "status.it[1] is NaN, which JSON cannot hold"),
        ("return {1, nil, 3}", "status.it is a list with a gap at index 2"),
        ("return {1, a = 2}", "status.it has keys that are neither all strings nor all numbers"),
        ("local t = {1} for i = 1, 999 do t = {t} end return t", "nested more than 90 levels deep"),
        ("local t = {1} for i = 1, 60 do t = {t, t} end return t", "makes the result too large"),
    ] {
        let error = error(body);
        assert!(error.ends_with(expected), "{error}");
    }
}
