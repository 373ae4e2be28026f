//! Which rows are fitted, and in what order.

use super::SAMPLE_ROWS;
use crate::base::{Sorted, mix};
use crate::data::Data;

fn hash_inputs(data: &Data, row: usize, start: u64) -> u64 {
    (0..data.columns()).fold(start, |hash, column| mix(hash ^ data.x.get(row, column).to_bits()))
}

/// Half of a hash, and then the row.
fn key(hash: u64, row: usize) -> u64 {
    (hash & !u64::from(u32::MAX)) | row as u64
}

fn share_a_hash(a: &u64, b: &u64) -> bool {
    a >> 32 == b >> 32
}

/// A random order of the rows, and the data's fingerprint.
///
/// Copies of a row stay together, so that a row is not held out while its twin is fitted. Where
/// most rows have many copies they are real repeats, and are shuffled apart.
pub(crate) fn shuffle(data: &Data, seed: u64) -> (Vec<u32>, u64) {
    let (salt, mut fingerprint) = (mix(seed), mix(data.columns() as u64));
    let keyed = (0..data.rows()).map(|row| {
        let hash = hash_inputs(data, row, mix(data.y.get(row).to_bits()));
        fingerprint = mix(fingerprint ^ hash);
        key(mix(hash ^ salt), row)
    });
    let mut keys: Vec<u64> = keyed.collect();
    keys.sort_unstable();
    if keys.chunk_by(share_a_hash).count() * 8 < keys.len() {
        keys.iter_mut().zip(0..).for_each(|(slot, row)| *slot = key(mix(row as u64 ^ salt), row));
        keys.sort_unstable();
    }
    (keys.iter().map(|&key| key as u32).collect(), fingerprint)
}

/// Keeps one of each set of rows that only copy each other.
///
/// Taken as independent, copies would prove that there is no noise. But inputs that also occur with
/// another target are real repeats, and where there are such, so are equal targets on a coarse grid.
pub(crate) fn drop_copies(data: &Data, order: &mut Vec<u32>) {
    let mut keys: Vec<u64> =
        (0..data.rows()).map(|row| key(hash_inputs(data, row, 0), row)).collect();
    keys.sort_unstable();
    let values = |key: u64| {
        let row = key as u32 as usize;
        (0..data.columns()).map(move |column| data.x.get(row, column)).chain([data.y.get(row)])
    };
    let (mut is_copy, mut repeats_differ) = (vec![false; data.rows()], false);
    for rows in keys.chunk_by(share_a_hash) {
        let differing = |&other: &u64| values(other).zip(values(rows[0])).position(|(a, b)| a != b);
        match rows[1..].iter().find_map(differing) {
            None => rows[1..].iter().for_each(|&key| is_copy[key as u32 as usize] = true),
            // Rows that differ in an input only share a hash.
            Some(place) => repeats_differ |= place == data.columns(),
        }
    }
    let originals = order.iter().filter(|&&row| !is_copy[row as usize]).take(SAMPLE_ROWS);
    let targets = Sorted::new(originals.map(|&row| data.y.get(row as usize)));
    // A few distinct rows say too little about which case this is.
    if targets.values().len() >= 16 && !(repeats_differ && targets.rounding_step() > 0.0) {
        order.retain(|&row| !is_copy[row as usize]);
    }
}
