//! Expressions over a row of results.

use stratc_compiler::check::formula;

const NAMES: [(&str, bool); 4] = [("sharpe", false), ("trades", false), ("ruined", true), ("tf", false)];

fn evaluate(text: &str) -> f64 {
    formula(text, &NAMES).unwrap().evaluate(&[1.5, 100.0, 0.0, 3_600.0])
}

#[test]
fn operators_bind_as_documented() {
    for (text, value) in [
        ("1 + 2 * 3 - 4 / 8", 6.5),
        ("10 - 3 - 2", 5.0),
        ("10 - (3 - 2)", 9.0),
        ("(1 + 2) * -sharpe", -4.5),
        ("not trades < 5 and ruined", 0.0),
        ("true or false and false", 1.0),
        ("(1 < 2) == (3 < 2)", 0.0),
        ("if ruined then 1 else if trades > 5 then 2 else 3 + 10", 2.0),
        ("sharpe * sqrt(trades)\n + max(1, 3, 2)", 18.0),
        ("nz(sharpe / 0, 7)", 7.0),
        ("tf == 1h", 1.0),
        ("trades", 100.0),
    ] {
        assert_eq!(evaluate(text), value, "{text}");
    }
    assert_eq!(evaluate(&["sharpe"; 100].join(" + ")), 150.0);
}

#[test]
fn a_formula_knows_its_type_and_its_names() {
    let filter = formula("trades > 30 and not ruined", &NAMES).unwrap();
    assert!(filter.is_condition() && !formula("-sharpe", &NAMES).unwrap().is_condition());
    assert_eq!([0, 1, 2, 3].map(|index| filter.reads(index)), [false, true, true, false]);
    assert!(filter.evaluate(&[0.0, f64::NAN, 0.0, 0.0]).is_nan());
}

#[test]
fn wrong_formulas_are_explained() {
    let texts = ["sharp > 1", "close", "sharpe[1]", "atr(3)", "trades > 1 && ruined", "ruined + 1", ""];
    let reports = texts.map(|text| stratc_grammar::render(&formula(text, &NAMES).unwrap_err(), "--rank", text, false));
    super::snapshot("formulas", reports.join("\n\n"));
}
