//! The WGSL that `explain` prints. It needs no device.

use stratc_compiler::codegen::wgsl;

use super::trial::HULLS;
use crate::differential::scenario::compile;

/// The rest of a shader is the kernels, which all shaders share.
fn differences(source: &str) -> String {
    let text = wgsl::source(&compile(source), &[]);
    let functions = text.split("fn difference").skip(1).map(|rest| rest.split("\n}\n").next().unwrap());
    format!("{source}\n{}", functions.map(|body| format!("\nfn difference{body}\n}}\n")).collect::<String>())
}

#[test]
fn a_whole_shader() {
    let source = "let top = highest(high, 20)[1]\nlet bottom = lowest(low, 5)\nlong when bottom > top";
    insta::assert_snapshot!("whole", wgsl::source(&compile(source), &[]));
}

#[test]
fn shaders_carry_the_users_names() {
    let ladder = format!("{HULLS}let fast = hull(close, 60)\nlet slow = hull3(close, 60)\nlong when fast < slow");
    insta::assert_snapshot!("ladder", differences(&ladder));
    let bands = "let typical = (high + low + close) / 3\nlet spread = stdev(typical, 20)\nlet gap = typical - sma(typical, 20)\n\
                 let score = gap / spread\nlong when score < -2\nexit when close > highest(close, 9)[1]";
    insta::assert_snapshot!("bands", differences(bands));
    let forming = "let trend = forming(1h, hma(close, 21))\nlet before = forming(1h, hma(close, 21)[2])\nlong when trend > before";
    insta::assert_snapshot!("forming", differences(forming));
}

#[test]
fn a_name_that_means_something_in_wgsl_stays_a_name() {
    let source =
        "let var = stdev(close, 20)\nlet table = highest(close, 5)\nlet plus = var * table\nlong when plus > 1";
    insta::assert_snapshot!("reserved", differences(source));
}
