//! The JSON fields and CSV columns that commands print, and how a later release may differ in them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

/// By command, and by path as in `.regions[].name`. The path of a CSV column is `csv:` and its name.
#[derive(Default)]
pub(super) struct Fields(BTreeMap<(String, String), Field>);

#[derive(Default)]
struct Field {
    types: BTreeSet<&'static str>,
    /// How many values were seen.
    count: usize,
    /// How many of them were objects.
    objects: usize,
    /// The path of the object that it is a member of.
    parent: Option<String>,
}

impl Fields {
    pub(super) fn add_json(&mut self, command: &str, result: &Value) {
        self.add(command, String::new(), None, result);
    }

    pub(super) fn add_csv(&mut self, command: &str, table: &str) {
        for name in csv::Reader::from_reader(table.as_bytes()).headers().unwrap() {
            self.0.entry((command.into(), format!("csv:{name}"))).or_default().types.insert("column");
        }
    }

    fn add(&mut self, command: &str, path: String, parent: Option<&str>, value: &Value) {
        let field = self.0.entry((command.into(), path.clone())).or_default();
        field.count += 1;
        field.objects += usize::from(value.is_object());
        field.parent = parent.map(String::from);
        field.types.insert(match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.is_f64() => "number",
            Value::Number(_) => "integer",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        });
        for item in value.as_array().into_iter().flatten() {
            self.add(command, format!("{path}[]"), None, item);
        }
        for (name, member) in value.as_object().into_iter().flatten() {
            self.add(command, format!("{path}.{name}"), Some(&path), member);
        }
    }

    /// Whether some object that could have this member lacks it.
    fn is_optional(&self, command: &str, field: &Field) -> bool {
        field.parent.clone().is_some_and(|parent| self.0[&(command.into(), parent)].objects > field.count)
    }

    /// A line for each field: its command, its path, its types, and `always` or `optional`.
    pub(super) fn listing(&self) -> String {
        let line = |((command, path), field): (&(String, String), &Field)| {
            let types = Vec::from_iter(field.types.iter().copied()).join(",");
            let presence = if self.is_optional(command, field) { "optional" } else { "always" };
            format!("{command}\t{path}\t{types}\t{presence}\n")
        };
        self.0.iter().filter(|((_, path), _)| !path.is_empty()).map(line).collect()
    }

    /// What a program that was written against `listing` would miss.
    pub(super) fn breaks(&self, listing: &str) -> Vec<String> {
        let check = |line: &str| {
            let [command, path, types, presence] = line.split('\t').collect::<Vec<_>>().try_into().unwrap();
            let fault = match self.0.get(&(command.into(), path.into())) {
                None => "is gone".into(),
                Some(field) if presence == "always" && self.is_optional(command, field) => {
                    "is sometimes left out".into()
                }
                Some(field) if !is_same_type(&types.split(',').collect(), &field.types) => {
                    format!("was {types}, and is {:?}", field.types)
                }
                Some(_) => return None,
            };
            Some(format!("{command}: {path} {fault}"))
        };
        listing.lines().filter_map(check).collect()
    }
}

/// Where a field is null depends on the analysis, which may be corrected. A field that had values must still
/// have some, and all of a type that it had.
fn is_same_type(released: &BTreeSet<&str>, current: &BTreeSet<&str>) -> bool {
    let was_allowed =
        |name: &&str| released.contains(name) || *name == "integer" && released.contains("number");
    let mut of_values = current.iter().filter(|name| **name != "null").peekable();
    released.iter().all(|name| *name == "null") || of_values.peek().is_some() && of_values.all(was_allowed)
}

#[test]
fn a_lost_or_changed_field_is_a_break_and_a_new_one_is_not() {
    let fields = |rows: Value, header: &str| {
        let mut fields = Fields::default();
        fields.add_json("c", &json!({"rows": rows}));
        fields.add_csv("c", header);
        fields
    };
    let listing = fields(json!([{"n": 1}, {"n": null}]), "a,b").listing();
    assert_eq!(fields(json!([{"n": 2, "new": 1}]), "b,new,a").breaks(&listing), [""; 0]);
    assert_eq!(fields(json!([{"n": 1}]), "a").breaks(&listing), ["c: csv:b is gone"]);
    for (rows, fault) in [
        (json!([{"m": 1}]), "is gone"),
        (json!([{"n": 1}, {}]), "is sometimes left out"),
        (json!([{"n": 1.5}]), r#"was integer,null, and is {"number"}"#),
        (json!([{"n": null}]), r#"was integer,null, and is {"null"}"#),
    ] {
        assert_eq!(fields(rows, "a,b").breaks(&listing), [format!("c: .rows[].n {fault}")]);
    }
}
