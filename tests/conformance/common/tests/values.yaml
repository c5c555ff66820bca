# Quantities, durations and conditions are the same in every SDK.
#
# A row is an operation, its arguments and its result, which may be the text of an error. The plugin
# replaces each row's result with its own, so the rows must come back unchanged.
version: 1
name: quantities are parsed, added, compared and printed exactly
aggregation: aggregate
config: {do: call, text: ""}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}, spec: {children: [a]}}
objects:
  - apiVersion: test.example/v1
    kind: Child
    metadata: {name: a}
    spec:
      value: &rows
        # The canonical form keeps the notation, and has the largest suffix that loses nothing.
        - [quantity, "-0Gi", "0"]
        - [quantity, "0e999", "0"]
        - [quantity, "+1", "1"]
        - [quantity, "1.", "1"]
        - [quantity, ".5", "500m"]
        - [quantity, "007", "7"]
        - [quantity, "1000", "1k"]
        - [quantity, "1000m", "1"]
        - [quantity, "1024", "1024"]
        - [quantity, "0.000001", "1u"]
        - [quantity, "1.5Gi", "1536Mi"]
        - [quantity, "1024Ki", "1Mi"]
        - [quantity, "0.5Ki", "512"]
        - [quantity, "1.5Ki", "1536"]
        - [quantity, "1.0001Ki", "1024102400u"]
        - [quantity, "-2048Mi", "-2Gi"]
        - [quantity, "1024Ei", "1024Ei"]
        - [quantity, "1E3", "1e3"]
        - [quantity, "1e+4", "10e3"]
        - [quantity, "1e0", "1"]
        - [quantity, "1e-3", "1e-3"]
        - [quantity, "1e000000000003", "1e3"]
        - [quantity, "1E", "1E"]
        - [quantity, "1000E", "1000E"]
        - [quantity, "9007199254740993", "9007199254740993"]
        - [quantity, "1.000000000000000000000000000000000000000000000", "1"]
        - [quantity, "170141183460469231731687303715884105727n", "170141183460469231731687303715884105727n"]
        # Anything finer than a billionth is rounded away from zero.
        - [quantity, "0.1n", "1n"]
        - [quantity, "-1.1n", "-2n"]
        - [quantity, "1e-2147483648", "1e-9"]
        # A JSON number is decimal, and white space around a string is ignored.
        - [quantity, -3, "-3"]
        - [quantity, 2000, "2k"]
        - [quantity, 0.1, "100m"]
        - [quantity, 2.5e-7, "250n"]
        - [quantity, 1.0e+21, "1000E"]
        - [quantity, " \t1Gi\n", "1Gi"]
        - [quantity, "\u0085\u00a01Gi\u3000", "1Gi"]
        # These are malformed.
        - [quantity, "", '"" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "-", '"-" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, ".", '"." is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "Gi", '"Gi" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "1.2.3", '"1.2.3" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "1K", '"1K" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "1gi", '"1gi" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "1 Gi", '"1 Gi" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "1GiB", '"1GiB" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "1e", '"1e" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "1e1.5", '"1e1.5" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "1e 3", '"1e 3" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "1e3Ki", '"1e3Ki" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "-+1", '"-+1" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "1_000", '"1_000" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "0x10", '"0x10" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "１", '"１" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "NaN", '"NaN" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "1\"", '"1\"" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, "1e2147483648", '"1e2147483648" is not a quantity such as 500m, 1.5Gi or 1e3']
        - [quantity, null, &type "expected a quantity, as a string or a number"]
        - [quantity, true, *type]
        - [quantity, ["1"], *type]
        # These cannot be held exactly.
        - [quantity, "1e30", &overflow "the quantity is too large or too long to hold exactly"]
        - [quantity, "-1e2147483647", *overflow]
        - [quantity, "999999999999Ei", *overflow]
        - [quantity, "-170141183460469231731687303715884105728n", *overflow]
        - [quantity, "0.999999999999999999999999999999999999999", *overflow]
        - [quantity, 1.0e+300, *overflow]
        - [add, "1e29", "1e29", *overflow]
        - [subtract, "-1e29", "1e29", *overflow]
        - [sum, "1e29", "1e29", "-1e29", *overflow]
        # A result prefers binary to decimal, and decimal to an exponent. A zero does not count.
        - [add, "0.1", "0.2", "300m"]
        - [add, "1Ki", "1024", "2Ki"]
        - [add, "1024", "1Ki", "2Ki"]
        - [add, "1e3", "1k", "2k"]
        - [add, "0Ki", "1024", "1024"]
        - [add, "1e3", "0", "1e3"]
        - [add, "1Gi", "-1Gi", "0"]
        - [subtract, "1Gi", "1.5Gi", "-512Mi"]
        - [subtract, "1Ki", "24", "1k"]
        - [subtract, "0", "1e3", "-1e3"]
        - [subtract, "-170141183460469231731687303715884105727n", "1n",
           "-170141183460469231731687303715884105728n"]
        - [sum, "0"]
        - [sum, "1.5Gi", "512Mi", "0", "2Gi"]
        - [sum, "500m", "1.5Gi", "1e3", "1610613736500m"]
        - [sum, "1e3", "2e3", "0", "3e3"]
        - [compare, "1Ki", 1024, 0]
        - [compare, "1G", "1Gi", -1]
        - [compare, "10", "9", 1]
        - [compare, "-1e29", "1e29", -1]
        - [compare, "9007199254740993", "9007199254740992", 1]
        - [float, "250m", 0.25]
        - [float, "-1.5Gi", -1610612736]
expect:
  status: {result: *rows}
---
version: 1
name: durations are parsed as Go parses them
aggregation: aggregate
config: {do: call, text: ""}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}, spec: {children: [a]}}
objects:
  - apiVersion: test.example/v1
    kind: Child
    metadata: {name: a}
    spec:
      value: &rows
        - [microseconds, "0", 0]
        - [microseconds, "-0", 0]
        - [microseconds, "-0s", 0]
        - [microseconds, "+90s", 90000000]
        - [microseconds, "1h30m", 5400000000]
        - [microseconds, "30m1h", 5400000000]
        - [microseconds, "1s1s", 2000000]
        - [microseconds, "1.5h", 5400000000]
        - [microseconds, ".5s", 500000]
        - [microseconds, "1.s", 1000000]
        - [microseconds, "1.001s", 1001000]
        - [microseconds, "007ms", 7000]
        - [microseconds, "1us", 1]
        - [microseconds, "1µs", 1]
        - [microseconds, "1μs", 1]
        - [microseconds, "1400ns", 1]
        - [microseconds, "1h1m1s1ms1us", 3661001001]
        - [microseconds, "0.3333333333333333333333h", 1200000000]
        - [microseconds, "2562047h47m16s", 9223372036000000]
        # These are malformed, negative or too long.
        - [microseconds, "", '"" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "+", '"+" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "1", '"1" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "00", '"00" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "s", '"s" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, ".s", '".s" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "1d", '"1d" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "1H", '"1H" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "1h30", '"1h30" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "1h 30m", '"1h 30m" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, " 1s", '" 1s" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "1.2.3s", '"1.2.3s" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "1e3s", '"1e3s" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "1h-30m", '"1h-30m" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "+-1s", '"+-1s" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "１s", '"１s" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "-1ns", '"-1ns" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "2562047h47m17s",
           '"2562047h47m17s" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "9223372036854775808ns",
           '"9223372036854775808ns" is not a duration such as 1h30m, from 0 to 292 years']
        - [microseconds, "18446744073709551617s",
           '"18446744073709551617s" is not a duration such as 1h30m, from 0 to 292 years']
expect:
  status: {result: *rows}
---
version: 1
name: conditions are created, read and stamped
aggregation: aggregate
config: {do: call, text: ""}
parent: {apiVersion: test.example/v1, kind: Parent, metadata: {name: p}, spec: {children: [a]}}
now: 2031-02-03T04:05:06Z
objects:
  - apiVersion: test.example/v1
    kind: Child
    metadata: {name: a}
    spec:
      value: &rows
        - [create, true, "всё", {type: Ready, status: "True", reason: Counted, message: всё}]
        - [create, false, "", {type: Ready, status: "False", reason: Counted, message: ""}]
        - [create, null, "", {type: Ready, status: "Unknown", reason: Counted, message: ""}]
        # The first entry of the type is found, and its unknown fields are dropped.
        - - get
          - - null
            - {type: Other, status: "False"}
            - &full
              type: Ready
              status: "True"
              reason: Done
              message: "a\nб"
              observedGeneration: 0
              lastTransitionTime: "2020-01-01T00:00:00Z"
            - {type: Ready, status: "False"}
          - Ready
          - *full
        - [get, [{type: Ready, status: "True", severity: 1}], Ready,
           &holds {type: Ready, status: "True", reason: "", message: ""}]
        - [get, [*full], ready, null]
        - [get, [], Ready, null]
        - [get, null, Ready, null]
        # A status may be a boolean or in lower case. Anything absent or null is empty.
        - [get, [{type: Ready, status: true}], Ready, *holds]
        - [get, [{type: Ready, status: "true"}], Ready, *holds]
        - [get, [{type: Ready, status: false}], Ready,
           &fails {type: Ready, status: "False", reason: "", message: ""}]
        - [get, [{type: Ready, status: "false"}], Ready, *fails]
        - [get, [{type: Ready}], Ready,
           &unknown {type: Ready, status: "Unknown", reason: "", message: ""}]
        - [get, [{type: Ready, status: "TRUE"}], Ready, *unknown]
        - [get, [{type: Ready, status: null, reason: null, message: null}], Ready, *unknown]
        - [get, [{type: Ready, observedGeneration: null, lastTransitionTime: ""}], Ready, *unknown]
        - [isTrue, [*full], Ready, true]
        - [isTrue, [*full], Other, false]
        - [isTrue, [*fails, *holds], Ready, false]
        - [isTrue, [*unknown], Ready, false]
        - [isTrue, null, Ready, false]
        # A value of the wrong type is an error, in any entry. Each SDK has its own message.
        - [get, {}, Ready, wrong type]
        - [get, "", Ready, wrong type]
        - [get, [Ready], Ready, wrong type]
        - [get, [false], Ready, wrong type]
        - [get, [{type: 1}], Ready, wrong type]
        - [get, [{type: Ready, status: 1}], Ready, wrong type]
        - [get, [{type: Ready, status: []}], Ready, wrong type]
        - [get, [{type: Ready, message: false}], Ready, wrong type]
        - [get, [{type: Ready, observedGeneration: "1"}], Ready, wrong type]
        - [get, [{type: Ready, observedGeneration: 1.5}], Ready, wrong type]
        - [get, [{type: Ready, observedGeneration: true}], Ready, wrong type]
        - [get, [*full, {type: Other, reason: {}}], Ready, wrong type]
        # The time of the previous condition is kept while the status is the same.
        - [stamp, true, [*full], {type: Ready, status: "True", reason: Counted, message: "",
           lastTransitionTime: "2020-01-01T00:00:00Z"}]
        - [stamp, false, [*full], &changed {type: Ready, status: "False", reason: Counted,
           message: "", lastTransitionTime: "2031-02-03T04:05:06Z"}]
        - [stamp, false, [*fails], *changed]
        - [stamp, false, null, *changed]
expect:
  status: {result: *rows}
