//! Memoises a strategy's native code, so that a later backend need not compile it again.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use stratc_compiler::ir::{ParamKind, Program};

use super::VariantKey;
use super::native::Compiled;
use crate::Needs;

/// The oldest entry is dropped beyond this many, so that memory stays flat.
const MAX_ENTRIES: usize = 32;

pub(super) type Variants = Arc<Mutex<FxHashMap<VariantKey, Arc<Compiled>>>>;

/// The code of one strategy's text, under any values for its params. Clones share it.
#[derive(Clone, Default)]
pub struct CodeCache(Arc<Mutex<Vec<Entry>>>);

struct Entry {
    /// Numbers reach the code as arguments. Only a param's list of functions or columns changes the program's nodes.
    kinds: Vec<ParamKind>,
    needs: Needs,
    variants: Variants,
}

impl CodeCache {
    pub(super) fn variants(&self, program: &Program, needs: Needs) -> Variants {
        let kinds: Vec<_> = program.params.iter().map(|param| param.kind.clone()).collect();
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(entry) = entries.iter().find(|entry| entry.kinds == kinds && entry.needs == needs) {
            return entry.variants.clone();
        }
        if entries.len() == MAX_ENTRIES {
            entries.remove(0);
        }
        let variants = Variants::default();
        entries.push(Entry { kinds, needs, variants: variants.clone() });
        variants
    }
}
