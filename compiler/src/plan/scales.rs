//! Finds the series that are compared with one another so often that they are worth quantising to one scale.

use super::series::SeriesId;
use super::signals::Signal;

/// The number of quantised series that stay in the L2 cache, beside all else that a trade loop reads.
const BLOCK: usize = 16;

pub(super) struct Scales {
    pub members: Vec<Vec<SeriesId>>,
    scale_of: Vec<Option<u32>>,
}

impl Scales {
    /// Makes a scale for each connected component of the pairs, by union-find.
    pub fn new(series: usize, pairs: impl Iterator<Item = [SeriesId; 2]>) -> Scales {
        let mut members = Vec::<Vec<SeriesId>>::new();
        let mut scale_of = vec![None; series];
        for pair in pairs {
            let [a, b] = pair.map(|id| {
                *scale_of[id.index()].get_or_insert_with(|| {
                    members.push(vec![id]);
                    members.len() as u32 - 1
                })
            });
            if a != b {
                let (kept, merged) =
                    if members[a as usize].len() >= members[b as usize].len() { (a, b) } else { (b, a) };
                for id in std::mem::take(&mut members[merged as usize]) {
                    scale_of[id.index()] = Some(kept);
                    members[kept as usize].push(id);
                }
            }
        }
        Scales { members, scale_of }
    }

    /// Loop blocking: finds, for each signal that compares on a scale, the earliest block of that scale's series that
    /// it reads. Taken block by block, the comparisons find one side in cache.
    pub fn blocks(&self, signals: &[Signal], signs: &[[SeriesId; 2]]) -> Vec<Option<usize>> {
        let mut block_of = vec![0; self.scale_of.len()];
        for members in &self.members {
            members.iter().enumerate().for_each(|(index, id)| block_of[id.index()] = index / BLOCK);
        }
        let mut blocks: Vec<Option<usize>> = Vec::new();
        for &signal in signals {
            blocks.push(if let Signal::Sign(sign, _) = signal {
                let sides @ [a, b] = signs[sign as usize];
                self.of(sides).map(|_| block_of[a.index()].min(block_of[b.index()]))
            } else {
                signal.operands().filter_map(|operand| blocks[operand.index()]).min()
            });
        }
        blocks
    }

    /// Returns the scale that both sides are on, if they share one.
    pub fn of(&self, sides: [SeriesId; 2]) -> Option<u32> {
        let [a, b] = sides.map(|side| self.scale_of[side.index()]);
        a.filter(|_| a == b)
    }
}
