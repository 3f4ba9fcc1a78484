use proptest::prelude::*;

use super::tree::{Branch, Item, trees};
use super::*;
use crate::testing::{gpu_host as host, pci, places};

#[test]
fn distances_follow_the_paths() {
    let cases = [
        ("0 00/01/02/03/05", "0 00/01/02/04/06", Some(Distance::Pix)),
        ("0 00/01/02/03/05/07/09", "0 00/01/02/04/06", Some(Distance::Pxb)),
        ("0 00/01/03", "0 00/02/04", Some(Distance::Phb)),
        ("0 00/01", "0 00/02", Some(Distance::Phb)),
        ("0 00/01", "0 10/11", Some(Distance::Node)),
        ("- 00/01", "- 10/11", Some(Distance::Node)),
        ("0 00/01", "1 10/11", Some(Distance::Sys)),
        ("0 00/01", "- 10/11", None),
        ("? 00/01", "? 10/11", None),
    ];
    for (a, b, expected) in cases {
        assert_eq!(Distance::between(&pci(a), &pci(b)), expected, "{a} and {b}");
        assert_eq!(Distance::between(&pci(b), &pci(a)), expected, "{b} and {a}");
    }
}

fn count_leaves(branches: &[Branch]) -> usize {
    let count = |branch: &Branch| match branch.item {
        Item::RootBus(_) | Item::Switch(..) => {
            assert!(branch.children.len() > 1, "paths do not part at {branch:?}");
            count_leaves(&branch.children)
        }
        _ => 1,
    };
    branches.iter().map(count).sum()
}

proptest! {
    #[test]
    fn the_tree_has_everything_once_and_no_idle_bridge(gpus in places(), nics in places()) {
        let host = host(&gpus, &nics);
        let trees = trees(&host, &Gpu::all(&host).unwrap(), &Selection::default());
        let leaves: usize = trees.iter().map(|tree| count_leaves(&tree.branches)).sum();
        prop_assert_eq!(leaves, gpus.len() + nics.len());
    }
}
