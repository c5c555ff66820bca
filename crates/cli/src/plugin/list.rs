//! `tributary plugin list`: the built-in plugins.

use tributary_sandbox::Interfaces;

use super::inspect::in_contract;
use crate::console;

pub(crate) fn run() -> anyhow::Result<()> {
    let mut rows = vec![("NAME", "EXPORTS".to_owned(), "DESCRIPTION")];
    for name in tributary_builtins::names() {
        let interfaces = Interfaces::of(tributary_builtins::get(name).unwrap_or_default())?;
        let exports = interfaces.exports.iter().filter_map(|name| Some(in_contract(name)?.0));
        // The column says where a plugin can be used, and `pieces` changes nothing about that.
        let mut exports: Vec<_> = exports.filter(|export| *export != "pieces").collect();
        exports.sort_unstable();
        let description = tributary_builtins::description(name).unwrap_or_default();
        rows.push((name, exports.join(","), description));
    }
    let names = rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
    let exports = rows.iter().map(|row| row.1.len()).max().unwrap_or(0);
    let lines = rows.iter().map(|(a, b, c)| format!("{a:names$}   {b:exports$}   {c}\n"));
    console::print(&lines.collect::<String>())
}
