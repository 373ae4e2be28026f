//! Phrases that messages share.

use std::path::Path;

pub fn cannot(action: &str, path: &Path) -> String {
    format!("cannot {action} {}", path.display())
}

/// The first `most` of `texts`, in quotes.
pub fn some_of<'a>(texts: impl IntoIterator<Item = &'a String>, most: usize) -> String {
    let show = |(text, k)| if k < most { format!("{text:?}") } else { "...".to_owned() };
    texts.into_iter().zip(0..=most).map(show).collect::<Vec<_>>().join(", ")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
