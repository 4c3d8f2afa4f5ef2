//! Atomic updates of a part of an element, and those whose old value is kept.

use accel_runtime::offload;
use accel_tests::{Expect, compare, compare_with, random_vec, sized};
use ndarray::Array2;

use super::small;

#[offload]
#[derive(Clone, Copy, Default)]
struct Node {
    force: [f32; 3],
    links: u16,
    load: (f64, i32),
}

#[offload]
fn springs(force: &mut [[f64; 3]], nodes: &mut Array2<Node>, rows: &mut Vec<Vec<u32>>, ends: &[[u8; 2]], pull: &[f64]) {
    #[acc(parallel)]
    for (&[a, b], &pull) in ends.iter().zip(pull) {
        let (a, b) = (usize::from(a), usize::from(b));
        for k in 0..3 {
            #[acc(atomic)]
            {
                force[a][k] += pull;
                force[b][k] -= pull * k as f64;
            }
        }
        #[acc(atomic)]
        {
            nodes[[a % 4, b % 4]].force[a % 3] += pull as f32;
            nodes[[a % 4, 0]].links ^= b as u16;
            nodes[[0, b % 4]].load.1 = nodes[[0, b % 4]].load.1.max(a as i32);
            rows[a % 2][b % 3] += 1;
        }
    }
}

#[test]
fn components_and_fields_are_updated_alone() {
    let length = sized(6000, 300_007);
    let ends = Vec::from_iter(random_vec(1, length).into_iter().zip(random_vec(2, length)).map(<[u8; 2]>::from));
    compare("springs", || {
        let (mut force, mut nodes, mut rows) =
            (vec![[1.0; 3]; 256], Array2::default((4, 4)), vec![vec![0; 3], vec![1; 5]]);
        springs(&mut force, &mut nodes, &mut rows, &ends, &small(3, length, 9));
        (force, nodes.mapv(|node: Node| (node.force, node.links, node.load)), rows)
    });
}

#[offload]
fn bin(counts: &mut [u32], members: &mut Array2<u32>, cells: &[u8]) {
    #[acc(parallel)]
    for p in 0..cells.len() {
        let (cell, slot);
        cell = usize::from(cells[p]) % counts.len();
        #[acc(atomic)]
        {
            slot = counts[cell];
            counts[cell] += 1;
        }
        members[[cell, slot as usize]] = p as u32;
    }
}

#[test]
fn each_member_of_a_cell_gets_a_slot_of_its_own() {
    let length = sized(40_000, 500_009);
    compare("cells", || {
        let (mut counts, mut members) = (vec![2; 8], Array2::from_elem((8, length / 6), u32::MAX));
        bin(&mut counts, &mut members, &random_vec(1, length));
        members.rows_mut().into_iter().for_each(|mut row| row.as_slice_mut().unwrap().sort_unstable());
        (counts, members)
    });
}

#[offload]
#[allow(clippy::assign_op_pattern, reason = "a capture takes this spelling too")]
fn tickets(taken: &mut [(i16, f64)], next: &mut [(i16, f64)]) {
    #[acc(parallel)]
    for i in 0..taken.len() {
        #[acc(atomic)]
        {
            next[0].0 -= 3;
            taken[i].0 = next[0].0;
        }
        #[acc(atomic)]
        {
            taken[i].1 = next[0].1;
            next[0].1 = next[0].1 + 0.5;
        }
    }
}

#[test]
fn the_value_before_or_after_is_captured() {
    let (mut integers, floats) = compare("tickets", || {
        let mut taken = vec![(0, 0.0); 1000];
        tickets(&mut taken, &mut [(5, 1.0)]);
        let (mut integers, mut floats): (Vec<i16>, Vec<f64>) = taken.into_iter().unzip();
        integers.sort_unstable();
        floats.sort_by(f64::total_cmp);
        (integers, floats)
    });
    assert_eq!((integers.pop(), floats[0]), (Some(2), 1.0));
}

#[test]
fn a_narrow_counter_serves_a_frontier_of_any_size_if_it_is_checked() {
    #[offload]
    fn expand(next: &mut [u32], tail: &mut [u32], starts: &[usize], edges: &[u32]) {
        #[acc(parallel)]
        for node in 0..starts.len() - 1 {
            for edge in starts[node]..starts[node + 1] {
                let other = edges[edge % edges.len()];
                if other % 3 == 1 {
                    let slot;
                    #[acc(atomic)]
                    {
                        slot = tail[0];
                        tail[0] += 1;
                    }
                    next[slot as usize] = other;
                }
            }
        }
    }
    #[offload]
    fn overwrite(ring: &mut [u32], tail: &mut [u32], starts: &[usize], edges: &[u32]) {
        #[acc(parallel)]
        for node in 0..starts.len() - 1 {
            for edge in starts[node]..starts[node + 1] {
                let other = edges[edge % edges.len()];
                let slot;
                #[acc(atomic)]
                {
                    slot = tail[0];
                    tail[0] += 1;
                }
                if (slot as usize) < ring.len() {
                    ring[slot as usize] = other;
                }
            }
        }
    }
    let (starts, edges) = (Vec::from_iter((0..=300).map(|node| node * 4)), random_vec(1, 1200));
    type Nest = fn(&mut [u32], &mut [u32], &[usize], &[u32]);
    let run = |nest: Nest| {
        let (mut next, mut tail) = (vec![0; 1200], vec![0]);
        nest(&mut next, &mut tail, &starts, &edges);
        next.sort_unstable();
        (next, tail)
    };
    compare("every ticket is checked", || run(expand));
    compare_with(Expect::Host, "the counter could wrap unseen", || run(overwrite));
}
