//! `stratc functions`.

use serde_json::{Value, json};
use stratc_compiler::check::{Builtin, KEYWORDS, catalog, hint_for_foreign_name};
use stratc_data::error::{Error, Result};
use stratc_data::words::suggestion;

use crate::terminal::{print, print_json};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The function to show in full
    name: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let Some(name) = args.name else {
        if args.json {
            return print_json(&catalog().iter().map(to_json).collect::<Vec<_>>());
        }
        let entries: Vec<_> =
            catalog().iter().map(|it| format!("{}\n{}", it.signature, indented(it.meaning))).collect();
        return print(&format!("{}\n\n`stratc functions NAME` also shows the definition.", entries.join("\n")));
    };
    let Some(builtin) = catalog().iter().find(|builtin| builtin.name.eq_ignore_ascii_case(&name)) else {
        let keyword = KEYWORDS.contains(&name.as_str()).then_some("it is a keyword, which docs/language.md explains");
        let hint = keyword.or(hint_for_foreign_name(&name)).map(String::from);
        let hint = hint.or_else(|| suggestion(&name, catalog().iter().map(|builtin| builtin.name)));
        let hint = hint.unwrap_or_else(|| "`stratc functions` lists them all".into());
        return Err(Error::Input(format!("there is no built-in `{name}`\nhint: {hint}")));
    };
    if args.json {
        return print_json(&to_json(builtin));
    }
    print(format!("{}\n\n{}\n\n{}", builtin.signature, builtin.meaning, indented(builtin.definition)).trim_end())
}

fn to_json(&Builtin { name, signature, meaning, definition }: &Builtin) -> Value {
    json!({ "name": name, "signature": signature, "meaning": meaning, "definition": definition })
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}")).collect::<Vec<_>>().join("\n")
}
