//! The conventions of Hive tables on disk.

use std::path::Path;

use percent_encoding::percent_decode_str;

const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// A partition's name may start with an underscore; nothing else that holds data does.
pub(super) fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
        || (name.starts_with('_') && !name.contains('='))
        // The markers of Hadoop's folders in S3, and of Athena's results.
        || ["_$folder$", ".csv.metadata", ".txt.metadata"].iter().any(|it| name.ends_with(it))
}

/// The `name=value` folders above `file`. Of two with one name, the inner one counts.
pub(crate) fn partitions(file: &Path) -> Vec<(String, String)> {
    let decode = |text: &str| {
        percent_decode_str(text).decode_utf8().map_or_else(|_| text.to_owned(), String::from)
    };
    let mut partitions: Vec<(String, String)> = Vec::new();
    let folders = file.parent().into_iter().flatten().filter_map(|folder| folder.to_str());
    for (name, value) in folders.filter_map(|folder| folder.split_once('=')) {
        let name = decode(name);
        let value = if value == DEFAULT_PARTITION { String::new() } else { decode(value) };
        partitions.retain(|(outer, _)| *outer != name);
        if !name.is_empty() {
            partitions.push((name, value));
        }
    }
    partitions
}
