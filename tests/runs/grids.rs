//! Grids are indexed without being listed, and shared among threads in any way.

use stratc_engine::cpu::Cpu;
use stratc_engine::valid::Grid;
use stratc_engine::{Backend, Needs};
use stratc_study::grid::survey;
use stratc_study::observer::Silent;
use stratc_study::source::Source;
use stratc_study::strategy::{Strategy, StrategySpec, StrategyText};
use stratc_study::workers::Workers;

use crate::cli::folder::Folder;

fn strategy(params: &str) -> Strategy {
    let source = Source::new("test", format!("{params}\nlong when close > a + b + c"));
    Strategy::load(&StrategySpec { text: Some(StrategyText::Given(source)), params: Vec::new() }).unwrap()
}

#[test]
fn any_point_of_a_huge_grid_is_found_at_once() {
    let grid = Grid::new(strategy("param a = 0 in 0..99999\nparam b = 0 in 0..99999\nparam c = 0 in 0..99999").program);
    assert_eq!(grid.points(), 10_u128.pow(15));
    assert_eq!(grid.point(123_450_000_767_890), [12_345.0, 7.0, 67_890.0]);
}

#[test]
fn rows_are_the_points_that_meet_require() {
    // Whole blocks are left out, and the grid is large enough to be surveyed on several threads.
    let params = "param a = 1 in 1..40\nparam b = 1 in 1..30\nparam c = 1 in 1..21\n";
    let strategy = strategy(&format!("{params}require (a > 3 and a < 9 or a > 20 and a < 38) and b != c"));
    let mut expected = Vec::new();
    for a in (4..9).chain(21..38) {
        for b in 1..=30 {
            expected.extend((1..=21).filter(|&c| c != b).map(|c| [a, b, c].map(f64::from).to_vec()));
        }
    }
    let rows = survey(&strategy, &Workers::new(3.try_into().ok()).unwrap(), &Silent).unwrap();
    assert_eq!(rows.count(), expected.len() as u64);
    let pieces = (0..rows.count()).step_by(87).map(|start| rows.combinations(start..rows.count().min(start + 87)));
    assert!(pieces.flatten().map(|combination| combination.to_vec()).eq(expected));
}

#[test]
fn a_grid_can_be_surveyed_on_more_threads_than_it_has_blocks() {
    let strategy = strategy("param a = 1 in 1..129\nparam b = 1 in 1..129\nparam c = 1");
    let rows = survey(&strategy, &Workers::exactly(40.try_into().ok()).unwrap(), &Silent).unwrap();
    assert_eq!(rows.count(), 129 * 129);
    assert_eq!(rows.extremes().map(|row| row.to_vec()), [[129.0, 129.0, 1.0], [1.0; 3]]);
}

#[test]
#[should_panic(expected = "validated for another program")]
fn a_backend_refuses_a_combination_of_another_program() {
    let [own, other] = [(); 2].map(|()| strategy("param a = 1\nparam b = 1\nparam c = 1"));
    Cpu::new(own.program, Needs::default()).warm_up(&other.validate(&[1.0; 3]).unwrap());
}

#[test]
fn rows_that_are_partitioned_among_the_threads_come_back_in_order() {
    let folder = Folder::new();
    let grid = "cross.strat --data bars.csv --set fast=1..25 --set slow=24..26";
    let results = |threads: u8| {
        let mut walk = folder.json(&format!("walk {grid} --train 30d --test 15d --threads {threads}"));
        walk["seconds"].take();
        (folder.ok(&format!("sweep {grid} --out - --threads {threads}")), walk)
    };
    assert_eq!(results(3), results(1));
}
