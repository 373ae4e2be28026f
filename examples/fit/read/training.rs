//! Reading the rows to fit: one pass finds each column's kind, and a second its values.

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;

use super::encode::Encoder;
use super::records::Record;
use super::sheet::Sheet;
use super::survey::{Finding, Survey};
use crate::message::counted;
use crate::options::Options;
use crate::schema::{Field, Kind, Schema};
use crate::table::Table;

/// What R and pandas call a first column of row names, also after reading it back.
const ROW_NAMES: [&str; 5] = ["", "Unnamed: 0", "Unnamed: 0.1", "...1", "rownames"];
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// What a column is for, as far as its name and the options tell.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    Category,
    Target,
    Weights,
    Ignored,
    RowNames,
}

/// The table, and remarks on how it was read.
pub fn read(bytes: Vec<u8>, options: &Options) -> Result<(Table, Vec<String>)> {
    let expected = options.target.as_deref().map(str::trim);
    let sheet = &Sheet::new(bytes, expected.as_slice())?;
    let (names, roles) = (sheet.names(), roles(sheet, options)?);
    let place_of = |role| roles.iter().position(|&own| own == role);
    let target = place_of(Role::Target).context("it has no column left to be the target")?;
    let is_used = |&place: &usize| !matches!(roles[place], Role::Ignored | Role::RowNames);
    let used: Vec<usize> = (0..names.len()).filter(is_used).collect();
    let (decimal, weights) = (sheet.decimal(&used)?, place_of(Role::Weights));
    let mut encoder =
        Encoder { sheet, decimal, inputs: vec![], target: Some(target), weights, kept: vec![] };
    let census = Census::take(&encoder, &used)?;

    let (mut inputs, mut left_out) = (Vec::new(), Vec::new());
    for (place, name) in names.iter().enumerate() {
        match finding(sheet, place, roles[place], &census.surveys[place])? {
            Some(Finding::Input(kind)) => {
                encoder.inputs.push(place);
                inputs.push(Field { name: name.clone(), kind });
            }
            Some(Finding::LeftOut(why)) if name.is_empty() => {
                left_out.push(format!("Column {}: left out, as {why}", place + 1));
            }
            Some(Finding::LeftOut(why)) => left_out.push(format!("{name:?}: left out, as {why}")),
            None => {}
        }
    }
    let reasons: String = left_out.iter().map(|remark| format!(". {remark}")).collect();
    ensure!(!inputs.is_empty(), "it has no input besides the target{reasons}");
    // A column of labels that is left out has no say in what 1,234 means.
    let read: Vec<usize> = encoder.inputs.iter().copied().chain([target]).chain(weights).collect();
    if read.len() < used.len() {
        encoder.decimal = sheet.decimal(&read)?;
    }
    let kind = census.surveys[target].target(&names[target])?;
    let schema = Schema { inputs, target: Field { name: names[target].clone(), kind } };
    let mut table =
        encoder.table(schema, |row| Ok(encoder.has_target(row) && encoder.weight(row)? > 0.0))?;
    table.sort_levels();

    let mut remarks = sheet.remarks(encoder.decimal);
    remarks.extend(describe(&table));
    remarks.extend(weights.map(|place| format!("{:?}: the weights", names[place])));
    remarks.extend(left_out.into_iter().chain(census.remarks()));
    Ok((table, remarks))
}

fn roles(sheet: &Sheet, options: &Options) -> Result<Vec<Role>> {
    let names = sheet.names();
    ensure!(
        names.len() > 1,
        "it needs an input and a target, separated by commas, semicolons or tabs and not by spaces"
    );
    let mut roles = vec![Role::Input; names.len()];
    let leading = names.iter().take_while(|name| ROW_NAMES.contains(&name.as_str())).count();
    roles[..leading].fill(Role::RowNames);
    let one = |name: &Option<String>| name.iter().map(|name| sheet.place(name)).collect();
    let stated = [
        (Role::Target, one(&options.target)),
        (Role::Weights, one(&options.weights)),
        (Role::Ignored, sheet.places(&options.ignore)),
        (Role::Category, sheet.places(&options.categorical)),
    ];
    for (role, places) in stated {
        for place in places? {
            ensure!(
                [Role::Input, Role::RowNames, role].contains(&roles[place]),
                "column {:?} can be only one of --target, --weights, --ignore and --categorical",
                names[place]
            );
            roles[place] = role;
        }
    }
    let is_free = |role: &&mut Role| matches!(role, Role::Input | Role::Category);
    if options.target.is_none()
        && let Some(last) = roles.iter_mut().rfind(is_free)
    {
        ensure!(*last == Role::Input, "the last column cannot be --categorical without a --target");
        *last = Role::Target;
    }
    Ok(roles)
}

/// How a column is read as an input, unless it is the target or the weights.
fn finding(sheet: &Sheet, place: usize, role: Role, survey: &Survey) -> Result<Option<Finding>> {
    let name = &sheet.names()[place];
    if survey.filled() > 0 {
        let (column, line) = (place + 1, sheet.layout.header_line);
        ensure!(
            !name.is_empty(),
            "column {column} has no name in line {line}; name it or remove it"
        );
        // New rows are matched by name, so it must be this column's alone.
        sheet.place(name)?;
    }
    Ok(match role {
        Role::Target | Role::Weights => None,
        Role::Ignored => Some(Finding::LeftOut("--ignore names it")),
        Role::RowNames => {
            Some(Finding::LeftOut("it holds row names (another name would make it an input)"))
        }
        Role::Category if survey.filled() > 0 => {
            Some(Finding::Input(Kind::Category(IndexSet::new())))
        }
        Role::Category | Role::Input => Some(survey.input(name)?),
    })
}

fn describe(table: &Table) -> impl Iterator<Item = String> {
    let input = |(column, Field { name, kind }): (usize, &Field)| match table
        .column(column)
        .filter(|value| value.is_nan())
        .count()
    {
        0 => format!("{name:?}: {kind}"),
        blanks => format!("{name:?}: {kind}, {blanks} missing"),
    };
    let Field { name, kind } = &table.schema.target;
    table
        .schema
        .inputs
        .iter()
        .enumerate()
        .map(input)
        .chain([format!("{name:?}, the target: {kind}")])
}

/// What the first pass finds. Rows that are left out have no say in a column's kind.
struct Census {
    surveys: Vec<Survey>,
    without_target: usize,
    without_weight: usize,
}

impl Census {
    fn take(encoder: &Encoder, places: &[usize]) -> Result<Census> {
        let mut surveys: Vec<_> = encoder.sheet.names().iter().map(|_| Survey::default()).collect();
        let (mut without_target, mut without_weight) = (0, 0);
        let (mut totals, mut last) = (Vec::new(), None);
        encoder.sheet.each_row(|row| {
            if !encoder.has_target(row) {
                without_target += usize::from(!row.is_empty());
            } else if encoder.weight(row)? == 0.0 {
                without_weight += 1;
            } else {
                for &place in places {
                    surveys[place].add(row.line, row.cell(place), encoder.decimal);
                }
                totals.extend(is_labelled_total(row).then_some(row.line));
                last = Some(row.line);
            }
            Ok(())
        })?;
        match last {
            None if without_weight > 0 => bail!("every weight is 0; at least one must be above 0"),
            None if without_target > 0 => bail!("no row has a target; choose another --target"),
            None => bail!("it has no rows below its header"),
            // A label that other rows have too is a level.
            Some(line) if totals == [line] => {
                bail!("line {line} seems to be a row of totals; remove it, or change its label")
            }
            Some(_) => Ok(Census { surveys, without_target, without_weight }),
        }
    }

    fn remarks(&self) -> impl Iterator<Item = String> {
        [(self.without_target, "no target"), (self.without_weight, "weight 0")]
            .into_iter()
            .filter(|&(rows, _)| rows > 0)
            .map(|(rows, why)| format!("Left out {} with {why}", counted(rows, "row")))
    }
}

fn is_labelled_total(row: &Record) -> bool {
    let label = row.filled().next().unwrap_or_default().trim_end_matches(':');
    TOTALS.iter().any(|word| label.eq_ignore_ascii_case(word))
}
