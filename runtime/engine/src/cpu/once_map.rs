//! A cache whose values are each made once, by whichever thread asks first, while other threads make others.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use stratc_data::error::Result;

/// It is emptied when it has `LIMIT` entries.
pub(super) struct OnceMap<K, V, const LIMIT: usize>(Mutex<FxHashMap<K, Arc<Entry<V>>>>);

type Entry<V> = Mutex<Option<Arc<V>>>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<K, V, const LIMIT: usize> Default for OnceMap<K, V, LIMIT> {
    fn default() -> Self {
        OnceMap(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V, const LIMIT: usize> OnceMap<K, V, LIMIT> {
    /// After a failure, the next thread to ask tries again.
    pub fn get(&self, key: &K, make: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let entry = self.entry(key);
        let mut value = lock(&entry);
        match &*value {
            Some(known) => Ok(known.clone()),
            None => Ok(value.insert(Arc::new(make()?)).clone()),
        }
    }

    fn entry(&self, key: &K) -> Arc<Entry<V>> {
        let mut entries = lock(&self.0);
        if let Some(entry) = entries.get(key) {
            return entry.clone();
        }
        if entries.len() == LIMIT {
            entries.clear();
        }
        entries.entry(key.clone()).or_default().clone()
    }

    /// It waits for those that are being made.
    pub fn values(&self) -> Vec<Arc<V>> {
        let entries = Vec::from_iter(lock(&self.0).values().cloned());
        entries.iter().filter_map(|entry| lock(entry).clone()).collect()
    }
}
