//! A cache with a bound and a keyed lookup.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hasher};

/// A cache in which, once it is full, a new entry takes the place of one drawn at random. Dropping the oldest would
/// miss every time in a loop over one more key than fits.
pub(crate) struct Table<T, const CAPACITY: usize> {
    /// The entries, each with the hash of its key.
    entries: Vec<(u64, T)>,
    positions: BTreeMap<u64, usize>,
    /// The position of the entry that was last found or filled. Most lookups repeat the one before, and need no hash.
    latest: usize,
    /// How many entries have been evicted. The hash of this count draws the next one.
    evictions: u64,
}

impl<T, const CAPACITY: usize> Default for Table<T, CAPACITY> {
    fn default() -> Self {
        Table { entries: Vec::new(), positions: BTreeMap::new(), latest: 0, evictions: 0 }
    }
}

/// The place for an entry that a table lacks.
pub(crate) struct Vacancy<'a, T, const CAPACITY: usize> {
    table: &'a mut Table<T, CAPACITY>,
    hash: u64,
}

impl<T, const CAPACITY: usize> Table<T, CAPACITY> {
    /// The entry that `serves`. The caller hashes the key from where it lies, so that a lookup copies nothing.
    #[inline]
    pub(crate) fn find(
        &mut self,
        hash_key: impl FnOnce(&mut DefaultHasher),
        serves: impl Fn(&T) -> bool,
    ) -> Result<&mut T, Vacancy<'_, T, CAPACITY>> {
        if !self.latest().is_some_and(&serves)
            && let Err(hash) = self.seek(hash_key, serves)
        {
            return Err(Vacancy { table: self, hash });
        }
        Ok(&mut self.entries[self.latest].1)
    }

    /// Makes the entry that `serves` the latest, or else returns the hash of its key.
    #[inline(never)]
    fn seek(&mut self, hash_key: impl FnOnce(&mut DefaultHasher), serves: impl Fn(&T) -> bool) -> Result<(), u64> {
        let mut hasher = DefaultHasher::new();
        hash_key(&mut hasher);
        let hash = hasher.finish();
        self.latest = *self.positions.get(&hash).filter(|position| serves(&self.entries[**position].1)).ok_or(hash)?;
        Ok(())
    }

    /// The entry that was last found or filled.
    #[inline]
    pub(crate) fn latest(&self) -> Option<&T> {
        self.entries.get(self.latest).map(|(_, entry)| entry)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl<'a, T, const CAPACITY: usize> Vacancy<'a, T, CAPACITY> {
    /// Whether the table has room, so that filling this evicts no entry.
    pub(crate) fn is_free(&self) -> bool {
        self.table.entries.len() < CAPACITY
    }

    pub(crate) fn fill(self, entry: T) -> &'a mut T {
        let (is_free, Vacancy { table, hash }) = (self.is_free(), self);
        table.evictions += u64::from(!is_free);
        let draw = BuildHasherDefault::<DefaultHasher>::default().hash_one(table.evictions);
        let drawn = || (!is_free).then_some((draw % CAPACITY as u64) as usize);
        table.latest = table.positions.get(&hash).copied().or_else(drawn).unwrap_or(table.entries.len());
        match table.entries.get_mut(table.latest) {
            Some(old) => _ = table.positions.remove(&std::mem::replace(old, (hash, entry)).0),
            None => table.entries.push((hash, entry)),
        }
        table.positions.insert(hash, table.latest);
        &mut table.entries[table.latest].1
    }
}

#[cfg(test)]
mod tests {
    use std::hash::Hash;

    use super::Table;

    /// Looks up each key, adds those that are missing, and counts the hits. Keys with one quotient by `share` collide.
    fn hits(table: &mut Table<u32, 100>, keys: impl Iterator<Item = u32>, share: u32) -> usize {
        let mut has = |key: u32| match table.find(|hasher| (key / share).hash(hasher), |entry| *entry == key) {
            Ok(entry) => *entry == key,
            Err(vacancy) => *vacancy.fill(key) != key,
        };
        keys.filter(|key| has(*key)).count()
    }

    #[test]
    fn it_keeps_all_that_fits_and_most_of_a_little_more() {
        let table = &mut Table::default();
        assert_eq!([0, 1].map(|_| hits(table, 0..100, 1)), [0, 100]);
        assert!(hits(table, (0..110).cycle().take(1100), 1) > 800);
        hits(table, 1000..5000, 1);
        assert_eq!((table.entries.len(), table.positions.len()), (100, 100));
        hits(table, (0..80).cycle().take(8000), 1);
        assert_eq!(hits(table, 0..80, 1), 80, "a new working set moves in");
    }

    #[test]
    fn keys_with_one_hash_are_told_apart() {
        let table = &mut Table::default();
        assert_eq!(hits(table, [0, 1, 2, 1, 0, 0].into_iter(), 2), 2);
    }
}
