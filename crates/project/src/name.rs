//! Turns a folder's name into names that Kubernetes and every package manager accept.

/// Leaves room for the suffix of [`package`] in a DNS label's 63 characters.
const MAX_LENGTH: usize = 56;

/// A DNS label that starts with a letter, for the resources in a template.
pub fn resource(folder: &str) -> String {
    let words = folder.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    match name.chars().next() {
        None => name.push_str("my-plugin"),
        Some('0'..='9') => name.insert_str(0, "plugin-"),
        Some(_) => {}
    }
    name.truncate(MAX_LENGTH);
    name.trim_end_matches('-').to_owned()
}

/// The name of the crate, module or package. The suffix prevents clashes with keywords, standard
/// libraries and the project's dependencies.
pub(crate) fn package(resource: &str) -> String {
    format!("{}-plugin", resource.strip_suffix("-plugin").unwrap_or(resource))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_valid_names() {
        let long = format!("{}-{}", "a".repeat(55), "b".repeat(50));
        for (folder, name, package_name) in [
            ("ready-pods", "ready-pods", "ready-pods-plugin"),
            ("My_Plugin", "my-plugin", "my-plugin"),
            ("  \"it's\" {{name}} v2.0!", "it-s-name-v2-0", "it-s-name-v2-0-plugin"),
            ("2048", "plugin-2048", "plugin-2048-plugin"),
            ("плагин", "my-plugin", "my-plugin"),
            ("", "my-plugin", "my-plugin"),
            ("serde", "serde", "serde-plugin"),
            (&long, &long[..55], &format!("{}-plugin", &long[..55])),
        ] {
            assert_eq!((&*resource(folder), &*package(name)), (name, package_name));
        }
    }
}
