//! Which blocks of a region lie on every path to which others.

/// The blocks that can be reached from block 0, each with its depth in the dominator tree, and
/// each followed by those that it dominates.
///
/// This is the iteration of Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm".
pub fn dominator_tree(successors: &[&[u32]]) -> Vec<(usize, usize)> {
    let order = postorder(successors);
    let (mut ranks, mut predecessors) =
        (vec![0; successors.len()], vec![Vec::new(); successors.len()]);
    for (rank, &block) in order.iter().enumerate() {
        ranks[block] = rank;
        successors[block].iter().for_each(|&next| predecessors[next as usize].push(block));
    }
    let mut parents = vec![None; successors.len()];
    parents[0] = Some(0);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in order.iter().rev().skip(1) {
            let common = |mut a: usize, mut b: usize| {
                while a != b {
                    let lower = if ranks[a] < ranks[b] { &mut a } else { &mut b };
                    *lower = parents[*lower].unwrap_or_default();
                }
                a
            };
            let placed = predecessors[block].iter().copied().filter(|&it| parents[it].is_some());
            let parent = placed.reduce(common);
            has_changed |= std::mem::replace(&mut parents[block], parent) != parent;
        }
    }
    let mut children = vec![Vec::new(); successors.len()];
    for (block, parent) in parents.iter().enumerate().skip(1).rev() {
        parent.iter().for_each(|&parent| children[parent].push(block));
    }
    let (mut tree, mut pending) = (Vec::new(), vec![(0, 0)]);
    while let Some((block, depth)) = pending.pop() {
        tree.push((block, depth));
        pending.extend(children[block].iter().map(|&child| (child, depth + 1)));
    }
    tree
}

fn postorder(successors: &[&[u32]]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    let mut path = vec![(0, successors[0].iter())];
    is_seen[0] = true;
    while let Some((block, untried)) = path.last_mut() {
        match untried.map(|&it| it as usize).find(|&it| !std::mem::replace(&mut is_seen[it], true))
        {
            Some(next) => path.push((next, successors[next].iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order
}
