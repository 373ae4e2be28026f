//! Loading damaged files. What loads must be usable in every way.

#![no_main]

#[path = "../tests/api/exercise.rs"]
mod exercise;

use std::ops::ControlFlow;
use std::sync::LazyLock;

use heavytail::{Column, Data, Mcmc, Model, Noise, Posterior, Vb};
use libfuzzer_sys::arbitrary::{self, Arbitrary};
use libfuzzer_sys::fuzz_target;

static X: LazyLock<Vec<f64>> = LazyLock::new(|| (0..28).map(|k| f64::from(k).sin()).collect());

struct Sound {
    /// Each file in postcard and in JSON. The last is empty, so that the input is the whole file.
    files: Vec<[Vec<u8>; 2]>,
    /// Merges with the first.
    sibling: Posterior,
}

static SOUND: LazyLock<Sound> = LazyLock::new(|| {
    let (model, few) =
        (Model::default().hidden_layers(&[1]), Data::new(&X[..2], 1, &X[..2]).unwrap());
    let cancel = |share| {
        move |done| if done < share { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    // Enough rows for hats, and so skewed that they give ranks.
    let skewed: Vec<f64> = (0..64).map(|k| 1.2f64.powi(k)).collect();
    let gaps = [1.0, 2.0, f64::NAN, 4.0].repeat(3);
    let counts = [0.0, 1.0, 3.0].repeat(4);
    let [levels, numbers] = [[Column::category(&gaps)], [Column::number(&gaps)]];
    let fits = [
        model.sample(&data(), &mcmc().chains(2).progress(cancel(0.85))),
        model.sample(&Data::table(&levels, &counts).unwrap(), &mcmc().chains(1)),
        model.sample(&Data::table(&numbers, &counts).unwrap(), &mcmc().chains(1)),
        model.clone().noise(Noise::Known(0.1)).clip(2.0).sample(&data(), &mcmc().chains(1)),
        model.approximate(&few, &Vb::seeded(1).effort(0.01).threads(1).progress(cancel(0.0))),
        model.sample(&few, &mcmc().chains(2).draws(8).exact()),
        Model::default().sample_prior(&Data::new(&skewed, 1, &skewed).unwrap(), 1, 1),
    ];
    let store =
        |fit: Posterior| [postcard::to_stdvec(&fit).unwrap(), serde_json::to_vec(&fit).unwrap()];
    Sound {
        files: fits
            .into_iter()
            .map(Result::unwrap)
            .map(store)
            .chain([Default::default()])
            .collect(),
        sibling: model.sample(&data(), &mcmc().first_chain(2).chains(2)).unwrap(),
    }
});

fn data() -> Data<'static> {
    Data::new(&X, 1, &X).unwrap()
}

fn mcmc() -> Mcmc<'static> {
    Mcmc::seeded(1).effort(0.01).draws(2).threads(1)
}

#[derive(Arbitrary, Debug)]
struct Damage {
    file: u8,
    json: bool,
    splices: Vec<Splice>,
}

#[derive(Arbitrary, Debug)]
struct Splice {
    place: u16,
    inserted: Vec<u8>,
    /// By default, as many bytes as are inserted.
    removed: Option<u8>,
}

fuzz_target!(|damage: Damage| {
    let files = &SOUND.files;
    let mut file = files[usize::from(damage.file) % files.len()][usize::from(damage.json)].clone();
    for Splice { place, inserted, removed } in damage.splices {
        let start = usize::from(place) % (file.len() + 1);
        let end = file.len().min(start + removed.map_or(inserted.len(), usize::from));
        file.splice(start..end, inserted);
    }
    let loaded: Option<Posterior> = if damage.json {
        serde_json::from_slice(&file).ok()
    } else {
        postcard::from_bytes(&file).ok()
    };
    if let Some(loaded) = loaded {
        let one_stage = mcmc().draws(3).progress(|_| ControlFlow::Break(()));
        let derived = [loaded.resume(&data(), &one_stage), loaded.merge(&SOUND.sibling)];
        let _ = loaded.log_posterior(&data(), 0);
        for posterior in derived.iter().flatten().chain([&loaded]) {
            exercise::exercise_damaged(posterior, &X[..2]);
        }
    }
});
