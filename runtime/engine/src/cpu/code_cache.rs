//! Memoises a strategy's native code, so that a later backend need not compile it again.

use std::sync::{Arc, Mutex, PoisonError};

use stratc_compiler::ir::Program;

use super::VariantKey;
use super::functions::Functions;
use super::native::Compiled;
use super::once_map::OnceMap;
use crate::Needs;

/// The oldest entry is dropped beyond this many, so that memory stays flat.
const MAX_ENTRIES: usize = 32;

/// Past this many variants their code is looked up afresh.
const MAX_VARIANTS: usize = 512;

/// The code of one program.
#[derive(Default)]
pub(super) struct Code {
    pub variants: OnceMap<VariantKey, Compiled, MAX_VARIANTS>,
    pub functions: Functions,
}

/// The code of one strategy's text, under any values for its params. Clones share it.
#[derive(Clone, Default)]
pub struct CodeCache(Arc<Mutex<Vec<Entry>>>);

struct Entry {
    /// All that the code is made from: the program's operations and rules. Numbers reach the code as arguments. It is
    /// kept as text, in which `na` equals itself.
    program: String,
    needs: Needs,
    code: Arc<Code>,
}

impl CodeCache {
    pub(super) fn code(&self, program: &Program, needs: Needs) -> Arc<Code> {
        let operations: Vec<_> = program.nodes.iter().map(|node| (node.op, node.stage)).collect();
        let program = format!("{:?}", (operations, &program.rules));
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = entries.iter().find(|entry| entry.program == program && entry.needs == needs) {
            return entry.code.clone();
        }
        if entries.len() == MAX_ENTRIES {
            entries.remove(0);
        }
        let code = Arc::<Code>::default();
        entries.push(Entry { program, needs, code: code.clone() });
        code
    }
}
