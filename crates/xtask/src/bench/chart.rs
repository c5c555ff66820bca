//! Draws the contenders' medians as an SVG bar chart.

use super::report::{COSTS, Column};

const PANEL_WIDTH: usize = 420;
const ROW: usize = 22;
/// The offset at which a panel's bars start. `LONGEST` is the length of its longest bar.
const INDENT: usize = 165;
const LONGEST: f64 = 190.0;

/// Draws one panel for each measure, two in a row. Tributary is highlighted.
pub(super) fn draw(columns: &[&Column]) -> String {
    let panel_height = ROW * (columns.len() + 2);
    let (width, height) = (2 * PANEL_WIDTH, COSTS.len().div_ceil(2) * panel_height + ROW / 2);
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="12">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
    ];
    for (at, measure) in COSTS.into_iter().enumerate() {
        let (left, top) = (at % 2 * PANEL_WIDTH + 15, at / 2 * panel_height + ROW + 5);
        lines.push(format!(
            r#"<text x="{left}" y="{top}" font-weight="bold">{}</text>"#,
            measure.name
        ));
        let medians: Vec<_> = columns.iter().map(|column| column.spread(measure)[1]).collect();
        let most = medians.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        for (row, (column, median)) in columns.iter().zip(medians).enumerate() {
            let (x, y, length) = (left + INDENT, top + (row + 1) * ROW, LONGEST * median / most);
            let (colour, value) = (
                if column.name.starts_with("Tributary") { "#0b6e99" } else { "#b4bcc4" },
                measure.show(median),
            );
            lines.extend([
                format!(r#"<text x="{left}" y="{y}">{}</text>"#, column.name),
                format!(
                    r#"<rect x="{x}" y="{}" width="{length:.1}" height="16" fill="{colour}"/>"#,
                    y - 12
                ),
                format!(r#"<text x="{:.1}" y="{y}">{value}</text>"#, x as f64 + length + 5.0),
            ]);
        }
    }
    lines.join("\n") + "\n</svg>\n"
}
