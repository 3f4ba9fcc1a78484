//! Puts a list together from parts between which the kernel may have skipped or repeated entries.
//!
//! The kernel lists verbs objects by rising number, but resumes after each part by position. So an
//! object that is created meanwhile makes it repeat another, and one that is destroyed makes it
//! skip another. Within a part it does neither.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// What any number of readings have shown of one list.
pub(super) struct Stitched<T> {
    /// By number, each from the latest part that could have held it.
    pub entries: BTreeMap<u32, T>,
    /// The numbers that each part ran over.
    covered: Vec<RangeInclusive<u32>>,
}

impl<T> Stitched<T> {
    pub fn new() -> Self {
        Self { entries: BTreeMap::new(), covered: Vec::new() }
    }

    /// Adds one reading, whose entries each come with their number.
    pub fn add(&mut self, parts: Vec<Vec<(u32, T)>>) {
        for (position, part) in parts.into_iter().enumerate() {
            let (Some(&(first, _)), Some(&(last, _))) = (part.first(), part.last()) else {
                continue;
            };
            let numbers = if position == 0 { 0..=last } else { first.min(last)..=last };
            while let Some((&earlier, _)) = self.entries.range(numbers.clone()).next() {
                self.entries.remove(&earlier);
            }
            self.entries.extend(part);
            self.covered.push(numbers);
        }
        self.covered.sort_by_key(|numbers| *numbers.start());
    }

    /// Whether a number below the highest was in no part, so that an entry may have been skipped.
    pub fn has_gap(&self) -> bool {
        let mut next = 0;
        for numbers in &self.covered {
            if *numbers.start() > next {
                return true;
            }
            next = next.max(numbers.end().saturating_add(1));
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers after these readings, and whether there is a gap.
    fn after(readings: &[&[&[u32]]]) -> (Vec<u32>, bool) {
        let mut list = Stitched::new();
        for parts in readings {
            list.add(parts.iter().map(|part| part.iter().map(|&n| (n, ())).collect()).collect());
        }
        (list.entries.keys().copied().collect(), list.has_gap())
    }

    #[test]
    fn parts_that_touch_or_overlap_leave_no_gap() {
        assert_eq!(after(&[&[&[5, 9], &[9, 12], &[13]]]), (vec![5, 9, 12, 13], false));
    }

    #[test]
    fn what_one_reading_skips_comes_from_another_and_what_has_gone_does_not() {
        let skips_4: &[&[u32]] = &[&[1, 2, 3], &[5, 6, 7]];
        let skips_6_without_1_and_3: &[&[u32]] = &[&[2, 4, 5], &[7]];
        assert_eq!(after(&[skips_4]), (vec![1, 2, 3, 5, 6, 7], true));
        assert_eq!(after(&[skips_4, skips_6_without_1_and_3]), (vec![2, 4, 5, 6, 7], false));
    }
}
