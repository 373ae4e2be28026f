//! Chains that go on from states which no run would reach.

use std::assert_matches;
use std::ops::ControlFlow;

use super::*;
use crate::fit::Mcmc;
use crate::model::Model;

const ROWS: usize = 70;

fn mcmc() -> Mcmc<'static> {
    Mcmc::seeded(1).effort(0.01).chains(1).draws(4).threads(1)
}

/// Stops a chain after its start, changes its progress, and resumes it.
fn resume_after(edit: impl FnOnce(&mut Progress)) -> Result<Posterior> {
    let x: Vec<f64> = (0..ROWS).map(|row| row as f64).collect();
    let y: Vec<f64> = x.iter().map(|x| (x / 20.0).sin() + 0.1 * (x * x).sin()).collect();
    let (data, model) = (Data::new(&x, 1, &y)?, Model::default().hidden_layers(&[4]));
    let stop = |done| if done > 0.0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let started = model.sample(&data, &mcmc().progress(stop))?;
    let mut resumable = Resumable::of(&started)?;
    edit(resumable.progress[0].as_mut().unwrap());
    resumable.attach(started).resume(&data, &mcmc())
}

#[test]
fn a_chain_that_overflows_at_every_step_is_an_error() {
    let outcome = resume_after(|progress| progress.state.position[..4].fill(1e5));
    assert_matches!(outcome, Err(Error::Overflow(_)));
}

#[test]
fn a_chain_whose_units_are_all_dead_keeps_moving() -> Result<()> {
    let posterior = resume_after(|progress| progress.state.position[..4].fill(-12.0))?;
    assert_ne!(posterior.draw(0)?.weights(), posterior.draw(1)?.weights());
    // Unpacking refuses a preconditioner that is not finite.
    Resumable::of(&posterior).map(drop)
}

#[test]
fn a_state_of_the_wrong_sizes_does_not_resume() {
    let edits: [fn(&mut Progress); 5] = [
        |progress| progress.stage = 0,
        |progress| progress.stage = 1000,
        |progress| progress.state.position.push(0.0),
        |progress| progress.state.noise.floor = -1.0,
        |progress| progress.state.velocity.push(0.0),
    ];
    assert!(resume_after(|_| ()).is_ok());
    for edit in edits {
        assert!(resume_after(edit).unwrap_err().to_string().contains("network and schedule"));
    }
}

/// A checkpoint promises the bits of a run that never stopped, so only the sampler that wrote it may
/// go on from it. If this fails, raise [`REVISION`] and record the new figures.
#[test]
#[cfg(target_arch = "x86_64")]
fn the_revision_goes_up_with_the_sampler() -> Result<()> {
    let x: Vec<f64> = (0..ROWS).map(|row| row as f64).collect();
    let y: Vec<f64> = x.iter().map(|x| x / 20.0 + (x * x).sin()).collect();
    // Other processors round differently, and a network's kinks would amplify that.
    let (model, mcmc) = (
        Model::default().hidden_layers(&[]),
        mcmc().backend(heavytail_kernels::Backend::named("portable")?),
    );
    let posterior = model.sample(&Data::new(&x, 1, &y)?, &mcmc)?;
    let bytes = posterior.checkpoint.as_ref().map(|checkpoint| checkpoint.bytes.len());
    assert_eq!((REVISION, bytes), (5, Some(328)));
    approx::assert_abs_diff_eq!(posterior.draw(3)?.value(&[10.0])?, 1.70349, epsilon = 1e-3);
    Ok(())
}
