//! The choice of backend, and what every backend promises its caller.

use std::hint::black_box;
use std::ops::Range;

use heavytail_kernels::*;

use crate::logistic::{USUAL, supports};
use crate::support::T3;

/// The backends that the processor should get, from its own registers.
#[cfg(target_arch = "x86_64")]
#[allow(unused_unsafe, reason = "CPUID is safe to call only from a later Rust on")]
fn expected() -> Vec<&'static str> {
    use std::arch::x86_64::{__cpuid_count, _xgetbv};
    let has = |word: u32, bits: &[u32]| bits.iter().all(|bit| word >> bit & 1 == 1);
    // SAFETY: every x86-64 processor has CPUID.
    let [top, basic, extended] = [0, 1, 7].map(|leaf| unsafe { __cpuid_count(leaf, 0) });
    // SAFETY: bit 27 says that the system has enabled XGETBV.
    let saved = if has(basic.ecx, &[27]) { unsafe { _xgetbv(0) as u32 } } else { 0 };
    let avx = top.eax >= 7 && has(saved, &[1, 2]);
    let avx2_and_fma = avx && has(extended.ebx, &[5]) && has(basic.ecx, &[12]);
    let avx512_f_dq_vl = avx && has(saved, &[5, 6, 7]) && has(extended.ebx, &[16, 17, 31]);
    let all = [("avx512", avx512_f_dq_vl), ("avx2", avx2_and_fma), ("portable", true)];
    all.into_iter().filter_map(|(name, present)| present.then_some(name)).collect()
}

#[cfg(not(target_arch = "x86_64"))]
fn expected() -> Vec<&'static str> {
    vec!["portable"]
}

/// The backends that every test runs on. It panics if the library misses one that should be there.
pub fn backends() -> Vec<Backend> {
    static FOUND: std::sync::LazyLock<Vec<Backend>> = std::sync::LazyLock::new(|| {
        expected().into_iter().map(|name| Backend::named(name).unwrap()).collect()
    });
    FOUND.clone()
}

#[test]
fn exactly_the_processors_backends_are_offered_fastest_first() {
    assert_eq!(Backend::available().map(Backend::name).collect::<Vec<_>>(), expected());
    assert_eq!(Backend::default(), backends()[0]);
}

#[test]
fn a_missing_backend_is_an_error_that_lists_the_others() {
    for name in ["avx512", "avx2", "sse9", ""].into_iter().filter(|name| !expected().contains(name))
    {
        let message = Backend::named(name).unwrap_err().to_string();
        assert!(
            message.contains(&format!("{name:?}")) && message.contains("portable"),
            "{message}"
        );
    }
}

/// Calls every kernel with all weights equal to `weight`.
fn run_everything(backend: Backend, weight: f32) -> Result<(), Error> {
    let (network, layer) = (Network::new(&[9, 9, 2])?, Layer::new(9, 11)?);
    let (weights, ones) = ([weight; 110], [1.0; 110]);
    let (mut workspace, mut out, mut other) = (Workspace::new(backend), [0.0; 110], [0.0; 110]);
    let likelihood = Likelihood { noise: Noise::gaussian(1.0), weight: 1.0 };
    let table = Table::new(&ones[..90], 9)?;
    for rows in [1, 10] {
        let (x, y) = (&ones[..9 * rows], &mut out[..11 * rows]);
        layer.forward(&mut workspace, &weights, x, Activation::Relu, y)?;
        let dx = Some((&mut [0.0; 90][..9 * rows], Activation::Relu));
        layer.backward(&mut workspace, &weights, x, y, &mut other, dx)?;
        let batch =
            Batch { table: &table, targets: &ones[..10], rows: &[Range { start: 0, end: rows }] };
        network.gradient(&mut workspace, &weights, batch, &likelihood, &mut out)?;
        let gradients = Gradients { weights: None, inputs: Some(&mut out[..9 * rows]) };
        let loss = &mut |_: Range<usize>, _: &mut [f32]| 0.0;
        network.backpropagate(&mut workspace, &weights, &table, batch.rows, loss, gradients)?;
    }
    network.predict(&mut workspace, &weights, &table, 0..10, &mut out[..20])?;
    network.predict_row(&mut workspace, &weights, &ones[..9], &mut out[..2])?;
    Pruned::new(backend, &network).prune(&weights, &ones[..9], 1e-6)?;
    likelihood.differentiate(backend, &mut out, &ones)?;
    let component = Component::new(likelihood.noise)?;
    component.add_tail(backend, &weights, &ones, Tail::Upper, [&mut out, &mut other])?;
    component.add_density(backend, &weights, &ones, [&mut out, &mut other])?;
    Prior::new(T3, &[0.0; 110])?.log_density(backend, &weights, &mut out)?;
    Adam::new(backend, &weights).ascend(0.1, &weights, &mut out)?;

    let observations = Observations { targets: &ones[..22], weights: &ones[..22], power: 1.0 };
    likelihood.noise.differentiate(backend, &mut out[..44], observations)?;
    for law in supports().into_iter().map(|support| LogisticMixture { support, ..USUAL }) {
        let (at, first, second) = (&ones[..22], &mut out[..22], &mut other[..22]);
        law.differentiate(backend, &mut weights.clone(), observations)?;
        law.differentiate_means(backend, &mut weights.clone(), 22)?;
        law.means(backend, &weights, first)?;
        law.variances(backend, &weights, first)?;
        law.add_tail(backend, &weights, at, Tail::Upper, [first, second])?;
        law.add_density(backend, &weights, at, [first, second])?;
    }

    let lookup = Lookup::new(&[Basis::Hats(7), Basis::OneHot(3), Basis::OneHot(97)], 1)?;
    lookup.forward(&mut workspace, &weights[..107], &ones[..30], &mut out[..10])?;
    lookup.backward(&mut workspace, &ones[..30], &weights[..10], &mut out[..107])?;
    let network = Network::new(&[2, 1])?.with_lookup(lookup)?;
    let mut table = Table::with_positions(2, 3)?;
    table.extend(&ones[..50])?;
    let batch = Batch { table: &table, targets: &ones[..10], rows: &[0..4, 4..10] };
    network.gradient(&mut workspace, &weights, batch, &likelihood, &mut out)?;
    network.predict(&mut workspace, &weights, &table, 0..10, &mut out[..10])?;
    network.predict_row(&mut workspace, &weights, &ones[..5], &mut out[..1])?;
    let ensemble = Ensemble::new(backend, &[(&network, &weights)])?;
    ensemble.backpropagate(
        &mut workspace,
        &ones[..5],
        &mut |_, _: &mut [f32]| 0.0,
        &mut out[..5],
    )?;
    let laws = LogisticMixtures::new(&[USUAL; 22])?;
    laws.means(backend, &weights, &mut out[..22])?;
    laws.tail(backend, &weights, 1.0, Tail::Upper)?;
    laws.differentiate_means(backend, &mut weights.clone())?;

    let (stream, blend) = (Stream { key: 1, step: 0 }, Blend { velocity: 1.0, force: 1.0 });
    stream.fill(backend, T3, &mut out)?;
    let mut particle = Particle::new(backend, T3, &ones, &[weight.into(); 110], &ones, &ones)?;
    particle.drift(blend, 0.1);
    particle.weigh();
    particle.pull_back(&mut out, &mut other, 30.0)?;
    particle.refresh(blend, 0.1, stream);
    let mut field = MeanField::new(backend, T3, &weights, &ones, &ones)?;
    field.draw(stream, &mut out)?;
    field.ascend(&mut out, Rates { location: 0.1, ln_spread: 0.1, divergence: 1.0 })?;
    Ok(())
}

#[test]
fn the_callers_subnormals_still_work_afterwards() {
    for backend in backends() {
        for weight in [1e-21, 1e-40] {
            run_everything(backend, weight).unwrap();
            let subnormal = black_box(black_box(f32::MIN_POSITIVE) / 4.0);
            assert_eq!((subnormal * 4.0).to_bits(), f32::MIN_POSITIVE.to_bits(), "{backend:?}");
        }
    }
}

#[test]
fn every_kernel_fits_a_small_stack() {
    for backend in backends() {
        let thread = std::thread::Builder::new().stack_size(256 * 1024);
        assert_eq!(
            thread.spawn(move || run_everything(backend, 0.5)).unwrap().join().unwrap(),
            Ok(())
        );
    }
}

/// (1 + 2⁻¹²)² − (1 + 2⁻¹¹) is 2⁻²⁴, which rounding the product loses. It matters most in a build
/// with `-C target-cpu=native`, where the portable backend could fuse.
#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn only_the_portable_backend_on_x86_rounds_its_products() {
    let (layer, step) = (Layer::new(1, 2).unwrap(), 1.0 / 4096.0);
    let (weights, x) = ([[-(1.0 + 2.0 * step); 2], [1.0 + step; 2]].concat(), [1.0 + step; 32]);
    for backend in backends() {
        let (workspace, mut y) = (&mut Workspace::new(backend), [f32::NAN; 64]);
        layer.forward(workspace, &weights, &x, Activation::Identity, &mut y).unwrap();
        let rounds = cfg!(target_arch = "x86_64") && backend.name() == "portable";
        assert_eq!(y, [if rounds { 0.0 } else { step * step }; 64], "{backend:?}");
    }
}
