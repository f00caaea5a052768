//! The example at the end of format-spec.md is what its recipe makes.

use crate::sandbox::Sandbox;

const SPEC: &str = include_str!("../../../../format-spec.md");

/// The example's fenced block in `language`.
fn block(language: &str) -> &'static str {
    let (_, example) = SPEC.split_once("## An example").unwrap();
    let (_, rest) = example.split_once(&format!("```{language}")).unwrap();
    rest.split_once("```").unwrap().0.trim()
}

#[test]
fn the_hex_dump_has_every_byte_of_a_real_segment_under_its_sections_name() {
    let sandbox = Sandbox::new();
    sandbox.write("tiny.csv", block("csv"));
    sandbox.ok(block("sh").strip_prefix("stepdex").unwrap());
    let file = std::fs::read(sandbox.path("tiny.idx/1-0-0.seg")).unwrap();

    let (mut read, mut notes) = (0, Vec::new());
    for line in block("text").lines().filter(|line| !line.is_empty()) {
        let (numbers, note) = line.split_once('|').unwrap();
        let mut numbers = numbers.split_whitespace();
        assert_eq!(numbers.next().unwrap().parse(), Ok(read), "{line}");
        let shown: Vec<_> = numbers.collect();
        let real = file[read..].iter().take(shown.len()).map(|byte| format!("{byte:02x}"));
        assert_eq!(shown.join(" "), real.collect::<Vec<_>>().join(" "), "{line}");
        notes.push((read, note.trim()));
        read += shown.len();
    }
    assert_eq!(read, file.len());

    let layout = sandbox.json("inspect tiny.idx --layout");
    for part in layout["files"][0]["parts"].as_array().unwrap() {
        let name = part["section"].as_str().unwrap();
        let names_it = |&(at, note): &(usize, &str)| part["offset"] == at && note.starts_with(name);
        assert!(notes.iter().any(names_it), "{part}");
    }
}
