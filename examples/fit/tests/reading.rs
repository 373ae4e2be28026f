//! What files are read as, with no fit.

use super::Folder;
use crate::read;
use crate::schema::{Field, Kind};
use crate::table::Table;

const BLANK: f64 = f64::NAN;

/// A training file's table and what is said of it, or the error.
fn training(text: &str, arguments: &str) -> Result<(Table, String), String> {
    let (folder, mut log) = (Folder::new(), Vec::new());
    folder.write("data.csv", text);
    let options = folder.options(arguments).unwrap();
    let table = read::training_rows(&folder.0.path().join("data.csv"), &options, &mut log);
    Ok((table.map_err(|error| format!("{error:#}"))?, String::from_utf8(log).unwrap()))
}

fn new_rows(train: &str, arguments: &str, new: &str) -> Result<Table, String> {
    let (folder, schema) = (Folder::new(), training(train, arguments)?.0.schema);
    folder.write("new.csv", new);
    let options = folder.options(arguments).unwrap();
    read::new_rows(&folder.0.path().join("new.csv"), &schema, &options, &mut Vec::new())
        .map_err(|error| format!("{error:#}"))
}

/// A file whose one input has these cells.
fn column(cells: &[&str]) -> String {
    cells.iter().fold("a,y\n".to_owned(), |text, cell| format!("{text}\"{cell}\",1\n"))
}

fn levels(field: &Field) -> Vec<&str> {
    field.levels().unwrap().iter().map(String::as_str).collect()
}

/// As text, so that NaN equals NaN.
#[track_caller]
fn assert_values(found: &[f64], expected: &[f64]) {
    assert_eq!(format!("{found:?}"), format!("{expected:?}"));
}

#[track_caller]
fn assert_refused<T>(result: Result<T, String>, cause: &str) {
    let error = result.err().unwrap_or_else(|| panic!("no error, instead of {cause:?}"));
    assert!(error.contains(cause), "{error:?} lacks {cause:?}");
}

#[test]
fn every_dialect_gives_the_clean_files_table() {
    let clean = "a,c,y\n1,u,2.5\n-0.5,v,4\n";
    let spellings = [
        clean,
        "\u{FEFF}a,c,y\r\n1,u,2.5\r\n-0.5,v,4",
        "a,c,y\r1,u,2.5\r-.5,v,4\r",
        "\n\"a\", c, y \n\n\"1\", u, +2.50\n-5E-1 ,\"v\",4.\n\n",
        "a,c,y\n1,u,2.5\n  \n,,\n-0.5,v,4\n,,\n,,\n",
        "a\tc\ty\n1\tu\t2.5\n-0.5\tv\t4\n",
        "a\tc\ty\n1\tu\t2,5\n-0,5\tv\t4\n",
        "a;c;y\n1;u;2,5\n-0,5;v;4\n",
        "a;c;y\n1;u;2.5\n-0.5;v;4\n",
        "a|c|y\n1|u|2.5\n-0.5|v|4\n",
        "a,c,y,\n1,u,2.5,\n-0.5,v,4,\n",
        "a,c,y\n1,u,2.5,\n-0.5,v,4,\n",
        "a,c,y,\n1,u,2.5\n-0.5,v,4\n",
        ",a,c,y\n0,1,u,2.5\n1,-0.5,v,4\n",
        ",Unnamed: 0,a,c,y\n0,0,1,u,2.5\n1,1,-0.5,v,4\n",
        "\"\";\"a\";\"c\";\"y\"\n\"Fiat\";1;\"u\";2,5\n\"Saab\";-0,5;\"v\";4\n",
        "\"a\",\"c\",\"y\"\n\"1\",1,\"u\",2.5\n\"2\",-0.5,\"v\",4\n",
        "Results\n\na,c,y\n1,u,2.5\n-0.5,v,4\n",
        "Results,,\n,,\nBy,me,\na,c,y\n1,u,2.5\n-0.5,v,4\n",
        "Results, May, 2024\na,c,y\n1,u,2.5\n-0.5,v,4\n",
        "# One\n# Two\n# Three\n# Four\na,c,y\n1,u,2.5\n-0.5,v,4\n",
        "\u{FEFF}Results, 2024;;;\r\na;c;y;\r\n1,0;u;2,5;\r\n-0,5;v;4,0;\r\n",
        "sep=;\na;c;y\n1;u;2,5\n-0,5;v;4\n",
    ];
    let schema = training(clean, "").unwrap().0.schema;
    for text in spellings {
        let trained = ["", "--target y"].map(|flags| training(text, flags).map(|read| read.0));
        for table in trained {
            let table = table.unwrap_or_else(|error| panic!("{text:?}: {error}"));
            assert_eq!(table.schema, schema, "{text:?}");
            assert_eq!(
                (table.x, table.y),
                (vec![1., 0., -0.5, 1.], Some(vec![2.5, 4.])),
                "{text:?}"
            );
        }
        let new = new_rows(clean, "", text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!([&new.x[..2], &new.x[new.x.len() - 2..]], [[1., 0.], [-0.5, 1.]], "{text:?}");
    }
}

#[test]
fn text_is_a_category_and_blanks_are_missing() {
    let text = "x,c,y\n1,None,1\nNA,,2\nNaN,Brick,3\n,NA,4\nn/a,None,5\n2,Na,6\n";
    let (table, log) = training(text, "").unwrap();
    assert_eq!(levels(&table.schema.inputs[1]), ["Brick", "Na", "None"]);
    assert_values(&table.x, &[1., 2., BLANK, BLANK, BLANK, 0., BLANK, BLANK, BLANK, 2., 2., 1.]);
    assert!(log.contains("\"x\": numbers, 4 missing"), "{log}");
    assert!(log.contains("\"c\": 3 levels (\"Brick\", \"Na\", \"None\"), 2 missing"), "{log}");
}

#[test]
fn levels_may_have_digits() {
    for cells in [["1Fam", "2fmCon"], ["36 months", "60 months"], ["18-24", "65+"], ["c20", "c60"]]
    {
        let (table, _) = training(&column(&cells.repeat(4)), "").unwrap();
        assert_eq!(levels(&table.schema.inputs[0]), cells);
    }
}

#[test]
fn an_accent_makes_one_level_however_it_is_stored() {
    let (table, _) = training(&column(&["K\u{F6}ln", "Ko\u{308}ln"]), "").unwrap();
    assert_eq!(levels(&table.schema.inputs[0]), ["Köln"]);
}

#[test]
fn dates_are_days_since_1970() {
    let cells = [
        "1970-01-02",
        "2024-02-29",
        "2024-03",
        "1969-12-31T18:00",
        "1970-01-01 06:00:00 UTC",
        "1970-01-01T12:00:00.000Z",
        "1970-01-01T12:00:00+06:00",
        "",
    ];
    let (table, _) = training(&column(&cells), "").unwrap();
    assert_eq!(table.schema.inputs[0].kind, Kind::Date);
    assert_values(&table.x, &[1., 19_782., 19_783., -0.25, 0.25, 0.5, 0.25, BLANK]);
}

#[test]
fn the_later_of_two_words_is_1_in_any_order_of_rows() {
    for (text, y) in [("a,y\n1,Yes\n2,no\n", [1., 0.]), ("a,y\n2,no\n1,Yes\n", [0., 1.])] {
        let (table, log) = training(text, "").unwrap();
        assert_eq!(table.y.unwrap(), y);
        assert!(log.contains("\"Yes\" is 1 and \"no\" is 0"), "{log}");
    }
}

#[test]
fn rows_without_a_target_or_a_weight_are_left_out_and_counted() {
    let text = "c,y,w\nu,1,2\nv,,\nw,NA,1\nx,3,0\nz,4,0.5\n";
    let (table, log) = training(text, "--weights w").unwrap();
    assert_eq!(levels(&table.schema.inputs[0]), ["u", "z"]);
    assert_eq!((table.y, table.weights), (Some(vec![1., 4.]), Some(vec![2., 0.5])));
    assert!(log.contains("2 rows with no target") && log.contains("1 row with weight 0"), "{log}");
    for weight in ["-1", "", "inf", "many"] {
        let read = training(&format!("a,y,w\n1,2,1\n3,4,{weight}\n"), "--weights w");
        assert_refused(read, "line 3, column \"w\": the weight is");
    }
    assert_refused(training("a,y,w\n1,2,0\n", "--weights w"), "every weight is 0");
}

#[test]
fn options_and_unique_labels_decide_the_inputs() {
    let rows: String = (0..6).map(|k| format!("{k} High St,{},,{k},{k}\n", 10 + k % 2)).collect();
    let text = format!("id,zip,void,y,note\n{rows}");
    let (table, log) = training(&text, "--ignore note").unwrap();
    assert_eq!(table.schema.inputs, [Field::number("zip")]);
    assert_eq!(table.schema.target, Field::number("y"));
    assert!(log.contains("\"id\": left out, as its labels are unique"), "{log}");
    assert!(log.contains("\"void\": left out, as it has no values"), "{log}");

    let (table, _) = training(&text, "--categorical id,zip --ignore y").unwrap();
    assert_eq!(levels(&table.schema.inputs[0]).len(), 6);
    assert_eq!(levels(&table.schema.inputs[1]), ["10", "11"]);
    assert_refused(training(&text, "--ignore zip,note"), "no input besides the target. \"id\"");
}

#[test]
fn what_is_nearly_a_number_or_a_date_is_never_a_category() {
    let columns: [(&[&str], &str); 10] = [
        (&["1", "2", "two", "4"], "line 4, column \"a\": \"two\" is not a finite number"),
        (&["?", "?", "?", "1", "2"], "line 2, column \"a\": \"?\""),
        (&["1", "1e999"], "line 3, column \"a\": \"1e999\""),
        (&["1,234.5", "2,000", "1,234.5", "7"], "\"1,234.5\" is not"),
        (&["1,5", "1,5"], "\"1,5\" is not"),
        (&["$5", "$5", "$6"], "\"$5\" is not"),
        (&["5 kg", "6 kg", "7.5 kg"], "\"5 kg\" is not"),
        (&["01/02/2024", "01/02/2024"], "\"01/02/2024\" is not a date like 2024-01-31"),
        (&["1 Feb 2024", "2 Feb 2024"], "is not a date"),
        (&["2024-02-28", "2024-02-30"], "line 3, column \"a\": \"2024-02-30\" is not a date"),
    ];
    for (cells, cause) in columns {
        assert_refused(training(&column(cells), ""), cause);
        assert_refused(training(&column(cells), ""), "--categorical \"a\"");
        assert!(training(&column(cells), "--categorical a").is_ok());
    }
}

#[test]
fn bad_files_are_refused_with_their_cause() {
    let files = [
        ("a,y\r\n1,2\r\n\r\n3,oops\r\n", "line 4, column \"y\""),
        ("\"a\nb\",y\n1,2\n3,x\n", "line 4, column \"y\""),
        ("a,y\n1,2\n1,234,5\n", "line 3 has 3 cells, but the header, line 1, has 2"),
        ("a,y\n1,5,2\n2,5,3\n", "line 2 has 3 cells"),
        ("a,b,y\n1,2,3\n4,5\n", "line 3 has 2 cells"),
        (
            "a;y\n1.234;2\n",
            "line 2, column \"a\": \"1.234\" may have a decimal mark or a thousands",
        ),
        ("a\ty\n1,234\t2\n", "thousands mark"),
        ("a;y\n1,5;2,5\n1.234;2\n", "line 3, column \"a\""),
        ("a,y\nkg,m\n1,2\n3,4\n", "line 2, column \"a\": \"kg\""),
        ("c,y\nu,1\nv,2\nTotal,3\n", "line 4 seems to be a row of totals"),
        ("a,y\n1,u\n2,v\n3,w\n", "exactly two words"),
        ("a,y\n1,u\n2,u\n", "exactly two words"),
        ("a y\n1 2\n", "not by spaces"),
        ("a,y\nNA,NA\n", "no row has a target"),
        ("1,2\n3,4\n", "no header"),
        ("u,1,2\nv,3,4\n", "no header"),
        ("a,,b,y\n0,1,2,3\n", "column 2 has no name"),
        ("y,a,y\n1,2,3\n", "two columns are named \"y\""),
        ("y\n1\n", "an input and a target"),
        ("a,y\n", "no rows"),
        ("", "empty"),
    ];
    for (text, cause) in files {
        assert_refused(training(text, ""), cause);
    }
}

#[test]
fn an_unclosed_quote_is_an_error_even_in_an_unused_column() {
    let read = |rows: &str| new_rows("a,y\n1,2\n", "", &format!("a,note\n{rows}"));
    let many = "1,x\n".repeat(300);
    assert_refused(read("1,x\n2,\"6 inch\n3,x\n"), "line 3: a quote");
    assert_refused(read("1,\"6 inch\n2,\"x\"\n3,x\n"), "line 2: a quote");
    assert_refused(read(&format!("{many}2,\"6 inch")), "line 302: a quote");
    let table = read("1,6\" pipe\n2,\"two\n\"\"lines\"\"\"\n3,\"\"\n").unwrap();
    assert_eq!((table.x, table.lines), (vec![1., 2., 3.], vec![2, 3, 5]));
}

#[test]
fn new_rows_are_read_by_the_training_files_kinds() {
    let train = "zip,x,y\n10,1,no\n9,2,yes\n";
    let read = |new| new_rows(train, "--categorical zip", new);
    let table = read("y,X,zip\nyes,1,9.0\n,,\n,NA,77\nno,3,10\n").unwrap();
    assert_values(&table.x, &[1., 1., BLANK, BLANK, 2., BLANK, 0., 3.]);
    assert_values(&table.y.unwrap(), &[1., BLANK, BLANK, 0.]);
    assert_eq!(read("zip,x,y\n9,1,\n").unwrap().y, None);
    assert_refused(read("zip,x\n9,big\n"), "line 2, column \"x\": \"big\" is not a finite number");
    assert_refused(read("zip,x,y\n9,1,maybe\n"), "\"maybe\" is not \"no\" or \"yes\"");
    assert_refused(read("zip\n9\n"), "no column \"x\"");
}

#[test]
fn a_lone_column_keeps_its_blank_lines_and_its_decimal_commas() {
    let table = new_rows("a,y\n1,2\n", "", "a\n1,5\n\n\"\"\n2,5\n\n").unwrap();
    assert_values(&table.x, &[1.5, BLANK, BLANK, 2.5]);
}

#[test]
fn a_title_that_has_the_inputs_names_is_not_the_header() {
    let text = "a,b,,,\na,b,c,d,y\nu,v,1,2,3\n";
    assert_eq!(new_rows(text, "--ignore c,d", text).unwrap().lines, [3]);
}

#[test]
fn labels_that_are_left_out_do_not_settle_the_decimal_mark() {
    let text = "a\tid\ty\n1,234\t1,5\t1\n2\tp\t1\n3\tq\t1\n4\tr\t1\n5\ts\t1\n";
    assert_refused(training(text, ""), "line 2, column \"a\": \"1,234\" may have a decimal mark");
}

#[test]
fn a_note_that_passes_for_the_header_is_refused_by_its_line() {
    let read = new_rows("a,y\n1,2\n", "", "by,me,on,a\na,y\n1,2\n");
    assert_refused(read, "line 2 has 2 cells, but the header, line 1, has 4");
}
