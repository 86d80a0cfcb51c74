//! Large strategies work, and those past a limit are refused.

use stratc_grammar::{Diagnostic, MAX_ERRORS, MAX_NESTING, MAX_SOURCE_BYTES, Span, render};

use super::{accept, refusal};

fn nested(before: &str, after: &str, depth: usize) -> String {
    format!("let a = {}close{}", before.repeat(depth), after.repeat(depth))
}

#[test]
fn nesting_works_up_to_the_limit() {
    for (before, after) in [
        ("(", ")"),
        ("1 + 2 * -abs(", ")[1]"),
        ("if true then ", " else 0"),
        ("if true then 0 else 1 + ", ""),
        ("{\n let b = ", "\n b\n}"),
    ] {
        accept(&nested(before, after, MAX_NESTING));
        for depth in [MAX_NESTING + 1, 20_000] {
            assert!(refusal(&nested(before, after, depth)).contains("limit"), "{before}");
        }
    }
    let deepest = format!("{}1{}", "(".repeat(MAX_NESTING), ")".repeat(MAX_NESTING));
    accept(&nested("{\n let b = ", "\n b\n}", MAX_NESTING).replace("close", &deepest));
    assert!(stratc_compiler::check::formula(&"if\n".repeat(20_000), &[]).unwrap_err()[0].message.contains("limit"));
}

#[test]
fn runs_of_prefixes_and_lags_are_bounded() {
    for (before, after) in [("-", ""), ("not ", ""), ("", "[1]")] {
        assert!(refusal(&nested(before, after, 10_000)).contains("in a row"));
    }
    assert!(refusal(&nested("true == not ", "", 5_000)).contains("needs brackets"));
}

#[test]
fn long_flat_chains_work() {
    let each = |part: fn(usize) -> String| (0..5_000).map(part).collect::<String>();
    let ors = accept(&format!("long when {}false", each(|i| format!("close > {i} or "))));
    let ladder = accept(&format!("let a = {}0", each(|i| format!("if close > {i} then {i} else "))));
    let memories = accept(&(each(|i| format!("let a{i} = a{}[1]\n", i + 1)) + "let a5000 = equity"));
    assert!([ors, ladder, memories].iter().all(|checked| checked.program.nodes.len() > 10_000));
}

fn functions(count: usize, body: fn(usize) -> String) -> String {
    let functions: String = (1..=count).map(|i| format!("fn f{i}(x) = {}\n", body(i - 1))).collect();
    format!("fn f0(x) = x\n{functions}long when f{count}(close) > 0")
}

#[test]
fn expansion_is_bounded() {
    accept(&functions(150, |i| format!("f{i}(x) + 1")));
    assert!(refusal(&functions(60, |i| format!("f{i}(x) + f{i}(x + 1)"))).contains("parts"));
    assert!(refusal(&functions(1_000, |i| format!("f{i}(x)"))).contains("deep"));
    assert!(refusal("fn f(g) = g(g)\nlong when f(f)").contains("deep"));
    assert!(refusal("fn f(g) = { let a = g(g)\n a }\nparam p = f\nlong when p(p)").contains("deep"));
}

#[test]
fn sizes_are_bounded() {
    assert!(refusal(&"#".repeat(MAX_SOURCE_BYTES + 1)).contains("limit"));
    assert!(refusal(&format!("let {} = 1", "a".repeat(501))).contains("at most"));
    assert!(refusal(&format!("let a = {}1", "1+".repeat(100_000))).contains("at most"));
    assert!(refusal("param n = 1 in 1..10000001").contains("limit"));
    assert!(refusal("param n = 1 in 0..1 count 1e300").contains("limit"));
    for line in ["?\n", "(\nlet ", "long when x\n"] {
        let Err(super::CheckError::Source(errors)) = super::check(&line.repeat(2_000), &[]) else { panic!("{line}") };
        assert_eq!(errors.len(), MAX_ERRORS, "{line}");
    }
}

#[test]
fn a_huge_line_is_shown_in_part() {
    let source = format!("\nlong when {0}clse > 0{1}", "\u{e9} > 1 or ".repeat(5_000), " or true".repeat(5_000));
    let start = source.find("clse").unwrap();
    let spans =
        [Span { start, end: start + 4 }, Span { start: 11, end: source.len() }, Span { start: 1 << 30, end: 0 }];
    let errors = spans.map(|span| Diagnostic::error(span, "here"));
    super::snapshot("huge_line", render(&errors, "test.strat", &source, false));
}
