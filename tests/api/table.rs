//! Tables with categories and blanks.

use std::sync::LazyLock;

use approx::assert_abs_diff_eq;
use heavytail::{Column, Data, Error, Model, Posterior, Support};

use crate::exercise::exercise;
use crate::support::*;

const BLANK: f64 = f64::NAN;
/// Each level's code and effect. The codes are in no order of effect.
const LEVELS: [(f64, f64); 6] =
    [(7.0, 2.0), (-1.0, -2.0), (0.5, 1.0), (1e9, -1.0), (3.0, 0.0), (BLANK, -2.5)];

/// A number, a category, a number whose blanks add 3 to the target, and an idle category.
fn mixed(rows: usize) -> Rows {
    let (mut source, mut x) = (Source::new(1), Vec::new());
    let row = |row: usize| {
        let ([a, b, c], (code, effect)) = ([(); 3].map(|()| source.uniform()), LEVELS[row % 6]);
        let (b, shift) = if row % 5 == 1 { (BLANK, 3.0) } else { (b, 0.0) };
        x.extend([a, code, b, (3.0 * c).floor()]);
        4.0 * a + effect + shift + NOISE * source.normal()
    };
    let y = (0..rows).map(row).collect();
    Rows { x, y }
}

fn columns(x: &[f64]) -> [Column<'_>; 4] {
    let kinds = [Column::number, Column::category];
    [0, 1, 2, 3].map(|column| kinds[column % 2](&x[column..]).step_by(4))
}

/// One small draw with categories, blanks, bounds and a grid, and two rows for it.
pub fn one_draw_of_a_table() -> (Posterior, Vec<f64>) {
    let Rows { x, y } = mixed(12);
    let (columns, y) = (columns(&x), y.iter().map(|y| y.round()).collect::<Vec<_>>());
    let support = Support { low: Some(-9.0), high: Some(20.0), step: Some(1.0) };
    let data = Data::table(&columns, &y).unwrap().support(support).unwrap();
    let model = Model::default().hidden_layers(&[1]);
    let posterior = model.sample(&data, &brief_mcmc().chains(1).draws(1)).unwrap();
    (posterior, [&x[4..8], &[BLANK, 99.0, 0.5, BLANK]].concat())
}

static ROWS: LazyLock<Rows> = LazyLock::new(|| mixed(180));
pub static FIT: LazyLock<Posterior> = LazyLock::new(|| {
    let columns = columns(&ROWS.x);
    Model::default().sample(&Data::table(&columns, &ROWS.y).unwrap(), &short_mcmc(1)).unwrap()
});

#[test]
fn levels_and_blanks_have_their_own_effects() {
    for (code, effect) in LEVELS {
        let means = means(&FIT, &[0.5, code, 0.5, 0.0, 0.5, code, BLANK, 0.0]);
        assert_abs_diff_eq!(means[..], [2.0 + effect, 5.0 + effect], epsilon = 0.5);
    }
    exercise(&FIT, &ROWS.x[..40]);
}

#[test]
fn a_level_or_a_blank_first_met_at_prediction_is_wider() -> Result<(), Error> {
    let x = [[0.5, 3.0, 0.5, 0.0], [0.5, 4.0, 0.5, 0.0], [BLANK, 3.0, 0.5, 0.0]];
    let bands = predict(&FIT, x.as_flattened()).credible_interval(0.9)?;
    let [known, level, blank] = [0, 1, 2].map(|row| bands[row].high - bands[row].low);
    // The levels span 4.5, and the first column 4.
    assert!(level > 1.5 && blank > 2.5 && 2.0 * known < level.min(blank), "{bands:?}");
    Ok(())
}

#[test]
fn a_draw_treats_new_levels_and_blanks_as_predictions_do() -> Result<(), Error> {
    let x = [[BLANK, 4.0, 0.5, BLANK], [0.2, BLANK, BLANK, 1.0]];
    let all = predict(&FIT, x.as_flattened()).draws()?;
    for index in (0..FIT.draws()).step_by(7) {
        for (row, values) in x.iter().zip(&all) {
            assert_abs_diff_eq!(FIT.draw(index)?.value(row)?, values[index], epsilon = 1e-3);
        }
    }
    Ok(())
}

#[test]
fn gradients_and_relevance_are_by_the_users_column() -> Result<(), Error> {
    let mut draw = FIT.draw(0)?;
    assert_eq!(draw.gradient(&[BLANK, 7.0, BLANK, 9.0])?, [0.0; 4]);
    let slopes = ROWS.x.chunks(4).map(|row| draw.gradient(row)).collect::<Result<Vec<_>, _>>()?;
    assert!(slopes.iter().all(|row| row[1] == 0.0 && row[3] == 0.0));
    assert_abs_diff_eq!(mean(slopes.iter().map(|row| row[0])), 4.0, epsilon = 1.0);
    // The standard deviations of the target's terms.
    assert_abs_diff_eq!(FIT.relevance(&ROWS.x)?[..], [1.15, 1.59, 1.2, 0.0], epsilon = 0.3);
    Ok(())
}

#[test]
fn column_major_data_fit_as_row_major_data_do() -> Result<(), Error> {
    let (rows, model, mcmc) = (Rows::skewed(40), Model::default(), brief_mcmc().chains(1));
    let major: Vec<f64> = (0..2).flat_map(|k| rows.x[k..].iter().step_by(2).copied()).collect();
    let apart: Vec<Column> = major.chunks(40).map(Column::number).collect();
    let strided = [0, 1].map(|k| Column::number(&rows.x[k..]).step_by(2));
    let [apart, strided] =
        [&apart[..], &strided].map(|own| model.sample(&Data::table(own, &rows.y)?, &mcmc));
    let (apart, plain) = (apart?, rows.fit(&model, &mcmc));
    assert!(bytes(&apart) == bytes(&strided?));
    assert_eq!(predict(&apart, &rows.x).draws()?, predict(&plain, &rows.x).draws()?);
    Ok(())
}

#[test]
fn degenerate_columns_are_harmless() -> Result<(), Error> {
    let Rows { x, y } = Rows::smooth(20);
    let (blanks, one) = ([BLANK; 20], [&[1.0][..], &[BLANK; 19]].concat());
    for column in [
        Column::number(&blanks),
        Column::number(&one),
        Column::category(&blanks),
        Column::category(&[4u32; 20]),
        Column::category(&x[..20]),
    ] {
        for method in [&brief_mcmc() as &dyn Method, &brief_vb()] {
            let posterior = method.fit(&Model::default(), &Data::table(&[column], &y)?)?;
            exercise(&posterior, &[BLANK, 1.0, 4.0]);
        }
    }
    Ok(())
}

#[test]
fn a_bad_table_is_refused_with_the_place() {
    let (good, y) = (Column::category(&[1u32, 2, 3]), [1.0, 2.0, 4.0]);
    for (column, words) in [
        (Column::number(&[1.0, 2.0]), "column 1 has 2 values"),
        (good.step_by(0), "column 1 has 0 values"),
        (good.step_by(usize::MAX), "column 1 has 1 values"),
        (Column::number(&[1.0, BLANK, f64::INFINITY]), "row 2, column 1"),
    ] {
        assert_refused(Data::table(&[good, column], &y), &[words]);
    }
    assert_refused(Data::table(&[good], &[1.0, BLANK, 2.0]), &["target in row 1"]);
    assert_refused(Data::table(&[], &y), &["number of columns"]);
    assert_refused(FIT.predict(&[0.5, f64::INFINITY, 0.5, 0.0]), &["row 0, column 1"]);
}

#[test]
fn a_stored_table_predicts_and_resumes_the_same() -> Result<(), Error> {
    let Rows { x, y } = mixed(30);
    let (columns, weights) = (columns(&x), [1.0, 0.0, 2.5].repeat(10));
    let support = Support { low: Some(-9.0), high: Some(20.0), step: None };
    let data = Data::table(&columns, &y)?.weights(&weights)?.support(support)?;
    let mcmc = brief_mcmc().chains(1);
    let posterior = Model::default().sample(&data, &mcmc.clone().draws(2))?;
    let whole = Model::default().sample(&data, &mcmc)?;
    let new = [&x[..24], &[BLANK, 99.0, 0.5, BLANK]].concat();
    for loaded in [
        serde_json::from_str::<Posterior>(&serde_json::to_string(&posterior).unwrap()).unwrap(),
        toml::from_str(&toml::to_string(&posterior).unwrap()).unwrap(),
        postcard::from_bytes(&bytes(&posterior)).unwrap(),
        from_bincode(&to_bincode(&posterior)).unwrap(),
    ] {
        assert_eq!((&loaded, loaded.support()), (&posterior, support));
        let summary = |of| predict(of, &new).summary(0.9, Some(&y[..7]));
        assert_eq!(summary(&loaded)?, summary(&posterior)?);
        assert!(bytes(&loaded.resume(&data, &mcmc)?) == bytes(&whole));
    }
    Ok(())
}
