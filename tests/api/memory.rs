//! The heap and the stack. Each fit here runs on one thread, whose heap use is counted.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::thread;

use heavytail::{Error, Model, Posterior, Scales};

use crate::exercise::exercise;
use crate::settings::assert_model_refused;
use crate::support::*;

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub allocations: usize,
    /// The most bytes held at once.
    pub peak: isize,
    held: isize,
}

const UNUSED: Usage = Usage { allocations: 0, peak: 0, held: 0 };

thread_local!(static USAGE: Cell<Usage> = const { Cell::new(UNUSED) });

struct Counting;

// SAFETY: every call goes to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Usage { allocations, peak, held } = USAGE.get();
        let held = held.saturating_add_unsigned(layout.size());
        USAGE.set(Usage { allocations: allocations + 1, peak: peak.max(held), held });
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        let usage = USAGE.get();
        USAGE.set(Usage { held: usage.held.saturating_sub_unsigned(layout.size()), ..usage });
        // SAFETY: `pointer` came from `System.alloc` with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// What this thread allocates during `work`.
pub fn usage<T>(work: impl FnOnce() -> T) -> Usage {
    USAGE.set(UNUSED);
    black_box(work());
    USAGE.get()
}

#[test]
fn the_counter_counts() {
    let Usage { allocations, peak, .. } =
        usage(|| [100, 30].map(|len| black_box(vec![0u8; len]).len()));
    assert_eq!((allocations, peak), (2, 100));
}

#[test]
fn oversized_requests_are_refused_before_allocating() {
    let (rows, model) = (Rows::smooth(9), small_model());
    let dense = |widths: &[usize]| Model::default().hidden_layers(widths).scales(Scales::FanIn);
    let usage = usage(|| {
        assert_model_refused(dense(&[usize::MAX; 2]), &["width"]);
        assert_model_refused(dense(&[u32::MAX as usize; 1000]), &["weights", "2^24"]);
        assert_model_refused(dense(&[5000, 5000]), &["weights", "2^24"]);
        assert_model_refused(dense(&[1; 1001]), &["hidden layers", "1000"]);
        for (mcmc, name) in [
            (brief_mcmc().chains(usize::MAX), "chains"),
            (brief_mcmc().draws(usize::MAX), "draws"),
            (brief_mcmc().chains(1000).draws(1 << 24), "values in all draws"),
            (brief_mcmc().effort(1e300), "effort"),
        ] {
            assert_refused(model.sample(&rows.data(), &mcmc), &[name]);
        }
        assert_refused(
            model.sample_prior(&rows.data(), usize::MAX, seed(1)),
            &["values in all draws"],
        );
    });
    assert!(usage.peak < 1 << 20, "{usage:?}");
}

#[test]
fn too_many_draws_of_a_large_network_are_refused_before_fitting() {
    let (rows, model) = (Rows::smooth(9), Model::default().scales(Scales::FanIn));
    let model = model.hidden_layers(&[4000, 4000]);
    let usage = usage(|| {
        let refusal = model.sample(&rows.data(), &brief_mcmc().draws(1000));
        assert_refused(refusal, &["values in all draws"]);
    });
    assert!(usage.peak < 1 << 28, "{usage:?}");
}

#[test]
fn a_table_of_all_draws_has_a_limit() -> Result<(), Error> {
    let posterior = small_model().sample_prior(&Rows::smooth(2).data(), 1 << 13, seed(1))?;
    let prediction = posterior.predict(&vec![0.5f32; 1 << 20])?;
    let usage = usage(|| assert_refused(prediction.draws(), &["rows", "draws", "2^31"]));
    assert!(usage.peak < 1 << 10, "{usage:?}");
    Ok(())
}

#[test]
fn dormant_units_take_no_memory() {
    let (rows, model) = (Rows::smooth(9), Model::default().hidden_layers(&[1 << 30]));
    let usage = usage(|| model.sample(&rows.data(), &brief_mcmc().chains(1)).unwrap());
    assert!(usage.peak < 1 << 24, "{usage:?}");
}

#[test]
fn prediction_does_not_take_memory_for_rows_times_draws() -> Result<(), Error> {
    let (rows, draws) = (10_000, 1000);
    let posterior = small_model().sample_prior(&Rows::smooth(9).data(), draws, seed(1))?;
    let x = uniform(2 * rows, 3);
    let summarise = || posterior.predict(&x)?.threads(1).summary(0.9, Some(&x[..rows]));
    let usage = usage(|| summarise().unwrap());
    assert!(usage.peak < (rows * draws / 2) as isize, "{usage:?}");
    Ok(())
}

#[test]
fn a_step_allocates_nothing() {
    // Under learned scales, more effort would also add stages.
    let (rows, model) = (Rows::smooth(80), small_model().scales(heavytail::Scales::Constant(-1.0)));
    let mcmc = brief_mcmc().chains(1);
    let fits: [&dyn Fn(f64) -> Result<Posterior, Error>; 4] = [
        &|effort| model.sample(&rows.data(), &mcmc.clone().effort(effort)),
        &|effort| model.sample(&rows.data(), &mcmc.clone().effort(effort).exact()),
        &|effort| model.sample(&rows.data(), &mcmc.clone().effort(effort).batch(32)),
        &|effort| model.approximate(&rows.data(), &brief_vb().effort(effort / 8.0)),
    ];
    // Stages allocate, a little more or less by chance. Steps outnumber their allocations.
    for fit in fits {
        let [short, long] = [0.25, 4.0].map(|effort| usage(|| fit(effort).unwrap()).allocations);
        assert!(long < short + short / 4, "{short} allocations grew to {long}");
    }
}

#[test]
fn a_draw_is_evaluated_without_allocating() -> Result<(), Error> {
    let mut draw = Model::default().sample(&Rows::smooth(9).data(), &brief_mcmc())?.draw(0)?;
    draw.value(&[0.5, 0.5])?;
    assert_eq!(usage(|| draw.value(&[0.1, 0.9]).unwrap()).allocations, 0);
    Ok(())
}

#[test]
fn a_small_stack_is_enough() {
    let work = || {
        let rows = Rows::smooth(40);
        for posterior in brief_fits(&Model::default(), &rows) {
            exercise(&posterior.unwrap(), &rows.x);
        }
    };
    thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}
