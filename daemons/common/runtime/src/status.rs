//! What a daemon says of itself, for people and as JSON.

use std::fmt::{self, Display};

use serde::Serialize;
use serde_json::{Map, Value};

use crate::text::printable;

const MAX_ROWS: usize = 1000;
/// Characters.
const MAX_CELL_LEN: usize = 700;

/// A daemon's state. It is healthy if it has no problem.
#[derive(Default)]
pub struct Status {
    problems: Vec<String>,
    facts: Row,
    details: Row,
    tables: Vec<Table>,
}

/// Named values in order. Names are JSON keys, so they are in snake case and carry their unit.
#[derive(Default)]
pub struct Row(Vec<(&'static str, Value)>);

struct Table {
    name: &'static str,
    rows: Vec<Row>,
    left_out: usize,
}

impl Row {
    /// Adds a value.
    pub fn with(mut self, name: &'static str, value: impl Serialize) -> Self {
        let value = serde_json::to_value(value).unwrap_or_default();
        self.0.push((name, value));
        self
    }

    fn to_json(&self) -> Map<String, Value> {
        let pair = |(name, value): &(&str, Value)| (name.to_string(), value.clone());
        self.0.iter().map(pair).collect()
    }
}

impl Status {
    /// Adds a reason why the daemon cannot do its job now. Say what would put it right.
    ///
    /// What a stranger can provoke is no problem of the daemon's: [`complain`](crate::complain) of that.
    pub fn problem(mut self, problem: impl Display) -> Self {
        let problem = printable(&problem.to_string(), MAX_CELL_LEN);
        self.problems.push(problem);
        self
    }

    /// Adds each of these problems.
    pub fn problems(self, problems: impl IntoIterator<Item = impl Display>) -> Self {
        problems.into_iter().fold(self, Self::problem)
    }

    /// Adds a value that only the JSON has, since it is too long for people or shown otherwise.
    pub fn detail(mut self, name: &'static str, value: impl Serialize) -> Self {
        self.details = self.details.with(name, value);
        self
    }

    /// Adds a single value.
    pub fn fact(mut self, name: &'static str, value: impl Serialize) -> Self {
        self.facts = self.facts.with(name, value);
        self
    }

    /// Adds a single value before all others.
    pub(crate) fn first_fact(mut self, name: &'static str, value: impl Serialize) -> Self {
        self = self.fact(name, value);
        self.facts.0.rotate_right(1);
        self
    }

    /// Adds a table, such as `peers` or `sessions`. Rows past the first 1,000 are only counted,
    /// and are not built if the iterator knows its length.
    pub fn table(mut self, name: &'static str, rows: impl IntoIterator<Item = Row>) -> Self {
        let mut rows = rows.into_iter();
        self.tables.push(Table {
            name,
            rows: rows.by_ref().take(MAX_ROWS).collect(),
            left_out: match rows.size_hint() {
                (least, Some(most)) if least == most => least,
                _ => rows.count(),
            },
        });
        self
    }

    pub(crate) fn is_healthy(&self) -> bool {
        self.problems.is_empty()
    }

    /// `healthy`, or else a line for each problem.
    pub(crate) fn health(&self) -> String {
        let lines = self.problems.iter().map(|it| format!("unhealthy: {it}\n"));
        match self.is_healthy() {
            true => "healthy\n".into(),
            false => lines.collect(),
        }
    }

    /// One object, with a key for each fact and table.
    pub fn to_json(&self) -> Value {
        let mut object = self.facts.to_json();
        object.extend(self.details.to_json());
        object.insert("healthy".into(), self.is_healthy().into());
        object.insert("problems".into(), self.problems.clone().into());
        for table in &self.tables {
            let rows = table.rows.iter().map(Row::to_json);
            object.insert(table.name.into(), rows.collect());
            if table.left_out > 0 {
                object.insert(format!("{}_left_out", table.name), table.left_out.into());
            }
        }
        object.into()
    }
}

impl Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.health())?;
        for (name, value) in &self.facts.0 {
            writeln!(out, "{}: {}", label(name), cell(value))?;
        }
        self.tables.iter().try_for_each(|it| write!(out, "\n{it}"))
    }
}

impl Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(first) = self.rows.first() else {
            return writeln!(out, "{}: none", label(self.name));
        };
        let heading = first.0.iter().map(|(name, _)| label(name).to_uppercase());
        let cells = |row: &Row| row.0.iter().map(|(_, value)| cell(value)).collect();
        let mut lines: Vec<Vec<String>> = vec![heading.collect()];
        lines.extend(self.rows.iter().map(cells));
        let width = |column| {
            let cells = lines.iter().filter_map(|line| line.get(column));
            cells.map(|it: &String| it.chars().count()).max()
        };
        let widths: Vec<usize> = (0..).map_while(width).collect();
        writeln!(out, "{}:", label(self.name))?;
        for line in &lines {
            let padded = line
                .iter()
                .zip(&widths)
                .map(|(it, &width)| format!("  {it:width$}"));
            writeln!(out, "{}", padded.collect::<String>().trim_end())?;
        }
        match self.left_out {
            0 => Ok(()),
            more => writeln!(out, "  and {more} more"),
        }
    }
}

fn label(name: &str) -> String {
    name.replace('_', " ")
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Bool(true) => "yes".into(),
        Value::Bool(false) => "no".into(),
        Value::String(text) => printable(text, MAX_CELL_LEN),
        Value::Array(items) => list(items.iter().map(cell)),
        Value::Object(pairs) => list(pairs.iter().map(|(key, it)| format!("{key} {}", cell(it)))),
        other => printable(&other.to_string(), MAX_CELL_LEN),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    match &items.collect::<Vec<_>>()[..] {
        [] => "none".into(),
        items => printable(&items.join(", "), MAX_CELL_LEN),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Row, Status};

    #[test]
    fn people_get_columns_without_control_characters_and_programs_get_the_values() {
        let peer = |name, up| Row::default().with("name", name).with("is_up", up);
        let status = Status::default()
            .problem("no tunnel")
            .fact("held_bytes", 7)
            .table("peers", [peer("a\x1b[2Jb", true), peer("c", false)]);

        let text = "unhealthy: no tunnel\nheld bytes: 7\n\npeers:\n  NAME    IS UP\n  a [2Jb  yes\n  c       no\n";
        assert_eq!(status.to_string(), text);
        let peers = json!([{"name": "a\x1b[2Jb", "is_up": true}, {"name": "c", "is_up": false}]);
        assert_eq!(
            status.to_json(),
            json!({"healthy": false, "problems": ["no tunnel"], "held_bytes": 7, "peers": peers})
        );
    }

    #[test]
    fn a_long_table_is_cut_and_says_by_how_much() {
        let rows = (0..1003).map(|n| {
            assert!(n < 1000, "a row was built only to be counted");
            Row::default().with("n", n)
        });
        let json = Status::default().table("peers", rows).to_json();
        assert_eq!(json["peers"].as_array().unwrap().len(), 1000);
        assert_eq!(json["peers_left_out"], 3);
    }
}
