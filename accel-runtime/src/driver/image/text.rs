//! Finds what is plainly wrong with PTX. The driver's compiler reports the rest.

use super::{Capability, Code};

pub(super) fn ptx(bytes: &[u8]) -> Result<Code, String> {
    let all = String::from_utf8_lossy(bytes);
    if !all.contains(".version") {
        return Err("is not PTX, a cubin or a fatbin, or is truncated before PTX's `.version`".to_owned());
    }
    // The driver reads no further than the first NUL.
    let (text, unread) = all.split_once('\0').unwrap_or((&all, ""));
    let code = without_comments(text);
    if code.matches('{').count() > code.matches('}').count() || !code.contains('{') {
        return Err(match unread.trim_matches('\0') {
            "" => "is truncated PTX: it ends before its kernels do".to_owned(),
            _ => format!("is PTX that a NUL on line {} ends before its kernels do", text.split('\n').count()),
        });
    }
    let target = code.split_once(".target").ok_or("is PTX with no `.target`")?.1.trim_start();
    let number = ["sm_", "compute_"]
        .into_iter()
        .find_map(|prefix| target.strip_prefix(prefix)?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
    Ok(number.map_or(Code::Unknown, |number| Code::Ptx(Capability(number))))
}

/// Replaces each comment with a space. Strings, which hold file names, go too.
fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    while let Some(next) = text.chars().next() {
        let skipped = [("//", "\n"), ("/*", "*/"), ("\"", "\"")].into_iter().find(|(open, _)| text.starts_with(open));
        text = match skipped {
            Some((open, close)) => text[open.len()..].split_once(close).map_or("", |(_, rest)| rest),
            None => &text[next.len_utf8()..],
        };
        code.push(if skipped.is_some() { ' ' } else { next });
    }
    code
}
