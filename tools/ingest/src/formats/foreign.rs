//! Formats that are recognized only to be refused, each with the way to convert it.

const UNPACK: &str = "unpack it, or use gzip or zstd";
pub(super) const AS_XLSX: &str = "save it as plain xlsx, or as CSV";
const HADOOP: &str = "`hadoop fs -text` unpacks it, and its output can be piped in";
const AS_PARQUET: &str = "write it as Parquet";

/// What a file is and what to do about it, given its first bytes and its name.
pub(super) fn binary(magic: &[u8], file: &str) -> Option<(&'static str, &'static str)> {
    let extension = file.rsplit('.').next().unwrap_or(file).to_ascii_lowercase();
    Some(match (magic, extension.as_str()) {
        ([0xd0, 0xcf, 0x11, 0xe0, ..], _) => ("an old or an encrypted Excel workbook", AS_XLSX),
        ([b'7', b'z', 0xbc, 0xaf, ..], _) => ("a 7z archive", UNPACK),
        ([0x04, 0x22, 0x4d, 0x18, ..], _) => ("LZ4", UNPACK),
        ([0x89, b'L', b'Z', b'O', ..], _) => ("LZO", UNPACK),
        ([0xff, 6, 0, 0, b's', b'N', ..] | [0x82, b'S', b'N', b'A', ..], _) => ("Snappy", UNPACK),
        // Text may start like zlib's other headers, so those count only with the name.
        ([0x78, 0x9c, ..], _) | ([0x78, 0x01 | 0x5e | 0xda, ..], "deflate") => {
            ("zlib, as in Hadoop's .deflate files", HADOOP)
        }
        // These have no magic number, but start with the length of a block.
        ([0, ..], "snappy") => ("Hadoop's Snappy", HADOOP),
        ([0, ..], "lz4") => ("Hadoop's LZ4", HADOOP),
        ([0, ..], "lzo_deflate") => ("Hadoop's LZO", HADOOP),
        ([b'S', b'E', b'Q', 4..=6, ..], _) => ("a Hadoop SequenceFile", HADOOP),
        ([b'O', b'b', b'j', 1, ..], _) => ("Avro", AS_PARQUET),
        ([b'A', b'R', b'R', b'O', b'W', b'1', 0, ..], _) => ("an Arrow file", AS_PARQUET),
        _ => return None,
    })
}

/// The same, given more of the first bytes. A tar archive's mark follows its first member's name.
pub(super) fn tar(head: &[u8]) -> Option<(&'static str, &'static str)> {
    head.get(257..)?.starts_with(b"ustar").then_some(("a tar archive", "unpack it, or use zip"))
}

/// The same, given the start of a text. A header such as `<USER>,<TIME>` closes no element.
pub(super) fn text(head: &[u8]) -> Option<(&'static str, &'static str)> {
    let has = |mark: &[u8]| memchr::memmem::find(head, mark).is_some();
    let is_markup = match head.trim_ascii_start() {
        [b'<', b'?' | b'!', ..] => true,
        [b'<', letter, ..] => letter.is_ascii_alphabetic() && (has(b"</") || has(b"/>")),
        _ => false,
    };
    is_markup.then_some(("XML or HTML", "convert it to CSV or JSON Lines"))
}
