//! A list of short texts, by which items are indexed and searched.

/// They share one buffer, because every change and every search makes a dozen of them.
#[derive(Default)]
pub(super) struct Terms {
    text: String,
    ends: Vec<usize>,
}

impl Terms {
    /// Adds the term that these parts spell together.
    pub(super) fn push(&mut self, parts: &[&str]) {
        self.text.extend(parts.iter().copied());
        self.ends.push(self.text.len());
    }

    pub(super) fn with(mut self, parts: &[&str]) -> Self {
        self.push(parts);
        self
    }

    /// Adds a label with one value. No key holds a NUL, so this never spells a key alone.
    pub(super) fn push_label(&mut self, prefix: &str, key: &str, value: &str) {
        self.push(&[prefix, key, "\0", value]);
    }

    /// Adds a label with each of these values, or its key alone if any value will do.
    pub(super) fn push_values<'a>(
        &mut self,
        prefix: &str,
        key: &str,
        values: Option<impl IntoIterator<Item = &'a String>>,
    ) {
        match values {
            Some(values) => values.into_iter().for_each(|one| self.push_label(prefix, key, one)),
            None => self.push(&[prefix, key]),
        }
    }

    /// Adds each term of [`push_values`](Self::push_values) that this label fits.
    pub(super) fn push_fitted(&mut self, prefix: &str, key: &str, value: &str) {
        self.push(&[prefix, key]);
        self.push_label(prefix, key, value);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| &self.text[start..end])
    }

    pub(super) fn bytes(&self) -> usize {
        self.text.len()
    }
}
