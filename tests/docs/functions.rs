//! The tables in `docs/functions.md` are the compiler's catalog.

use std::{env, fs};

use stratc_compiler::check::{Builtin, catalog};

use crate::examples::root;

const START: &str =
    "<!-- Written from the compiler's catalog by `STRATC_UPDATE_DOCS=1 cargo test docs::functions`. -->\n";
const END: &str = "<!-- End of the catalog. -->\n";

fn table(heading: &str, belongs: impl Fn(&Builtin) -> bool) -> String {
    let row = |builtin: &Builtin| format!("| `{}` | {} |\n", builtin.signature, builtin.meaning.replace('|', "\\|"));
    let rows: String = catalog().iter().filter(|builtin| belongs(builtin)).map(row).collect();
    format!("\n## {heading}\n\n| Name | Meaning |\n|---|---|\n{rows}")
}

#[test]
fn the_manual_lists_the_catalog() {
    let is_value = |builtin: &Builtin| builtin.signature == builtin.name;
    let tables = [
        table("Values", is_value),
        table("Primitives", |builtin| !is_value(builtin) && builtin.definition.is_empty()),
        table("Indicators and signals", |builtin| !builtin.definition.is_empty()),
    ];
    let path = root().join("docs/functions.md");
    let page = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let (before, after) = (page.split_once(START).unwrap().0, page.split_once(END).unwrap().1);
    let current = format!("{before}{START}{}\n{END}{after}", tables.concat());
    if env::var_os("STRATC_UPDATE_DOCS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(page == current, "docs/functions.md is stale: run this test with STRATC_UPDATE_DOCS=1");
}
