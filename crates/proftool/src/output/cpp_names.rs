//! Shortens the name of a C++ function or kernel by leaving out what says least.
//!
//! Hundreds of PyTorch's kernels are one template, and differ in a functor deep among its arguments. Cutting out
//! the middle of such a name would remove just that.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

use super::terminal::shorten;

/// Template arguments that are only the type of a kernel's numbers, or a flag.
const SCALARS: &[&str] = &[
    "bool",
    "char",
    "short",
    "int",
    "long",
    "signed",
    "unsigned",
    "float",
    "double",
    "void",
    "const",
    "true",
    "false",
    "complex",
    "Half",
    "BFloat16",
    "half",
    "__half",
    "bfloat16_t",
    "__nv_bfloat16",
    "__hip_bfloat16",
];

/// `name` in at most `width` columns. What is no C++ name loses its middle.
pub(crate) fn shorten_name(name: &str, width: usize) -> Cow<'_, str> {
    let Some(forms) = (name.width() > width).then(|| shorter_forms(name.trim_start())).flatten() else {
        return shorten(name, width);
    };
    let indent = &name[..name.len() - name.trim_start().len()];
    let form = forms.iter().find(|form| indent.width() + form.width() <= width).unwrap_or(&forms[2]);
    shorten(&format!("{indent}{form}"), width).into_owned().into()
}

/// The name without its parameters, then without namespaces too, then with no template argument but the functor.
fn shorter_forms(name: &str) -> Option<[String; 3]> {
    let name = name.strip_prefix("void ").unwrap_or(name).replace("(anonymous namespace)::", "");
    let function = &name[..name.find(['<', '('])?];
    if function.is_empty() || !function.chars().all(|c| is_in_word(c) || c == ':') {
        return None;
    }
    let arguments = template_arguments(&name[function.len()..])?;
    let parameters = &name[function.len() + arguments.len()..];
    if !(parameters.is_empty() || parameters.starts_with('(') && parameters.ends_with(')')) {
        return None;
    }
    let (bare_function, bare_arguments) = (without_namespaces(function), without_namespaces(arguments));
    let essence = match functor(&bare_arguments) {
        _ if arguments.is_empty() => String::new(),
        Some(functor) => format!("<…{functor}…>"),
        None => "<…>".into(),
    };
    Some([
        format!("{function}{arguments}"),
        format!("{bare_function}{bare_arguments}"),
        bare_function + &essence,
    ])
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The `<…>` that `text` begins with, which may be empty. `None` if it is never closed.
fn template_arguments(text: &str) -> Option<&str> {
    if !text.starts_with('<') {
        return Some("");
    }
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i64::from(c == '<') - i64::from(c == '>');
        depth == 0
    })?;
    Some(&text[..=end])
}

fn without_namespaces(text: &str) -> String {
    let mut pieces = text.split("::").peekable();
    let mut kept = String::new();
    while let Some(piece) = pieces.next() {
        match piece.trim_end_matches(is_in_word) {
            _ if pieces.peek().is_none() => kept.push_str(piece),
            // What comes before a lambda is the function that holds it.
            rest if rest.len() == piece.len() => kept.extend([piece, "::"]),
            rest => kept.push_str(rest),
        }
    }
    kept
}

/// A class or function among template arguments.
struct Argument<'a> {
    name: &'a str,
    /// The `<` that are open around it.
    depth: i64,
}

/// What a kernel applies: the last class that calls itself a functor, or else the innermost of the first argument
/// that is a class. The outer ones are wrappers.
fn functor(arguments: &str) -> Option<&str> {
    let (mut classes, mut depth, mut parentheses) = (Vec::new(), 0, 0);
    for piece in arguments.split_inclusive(|c| !is_in_word(c)) {
        let name = piece.trim_end_matches(|c| !is_in_word(c));
        if parentheses == 0 && name.starts_with(|c: char| !c.is_ascii_digit()) && !SCALARS.contains(&name) {
            classes.push(Argument { name, depth });
        }
        depth += i64::from(piece.ends_with('<')) - i64::from(piece.ends_with('>'));
        parentheses += i64::from(piece.ends_with(['(', '{'])) - i64::from(piece.ends_with([')', '}']));
    }
    let innermost = || classes.chunk_by(|outer, inner| outer.depth < inner.depth).next()?.last();
    classes.iter().rfind(|class| class.name.contains("unctor")).or_else(innermost).map(|class| class.name)
}

#[cfg(test)]
mod tests {
    use super::shorten_name;

    #[test]
    fn the_functor_outlasts_all_else() {
        let scale = "void lib::map<4, lib::Wrap<c10::Half, lib::(anonymous namespace)::ScaleFunctor<float> >, \
                     lib::Array<char*, 3> >(int, lib::Array<char*, 3>)";
        assert_eq!(
            shorten_name(scale, 100),
            "lib::map<4, lib::Wrap<c10::Half, lib::ScaleFunctor<float> >, lib::Array<char*, 3> >"
        );
        assert_eq!(shorten_name(scale, 70), "map<4, Wrap<Half, ScaleFunctor<float> >, Array<char*, 3> >");
        assert_eq!(shorten_name(&format!("  {scale}"), 30), "  map<…ScaleFunctor…>");
        let copy = "void lib::map<128, lib::run<lib::copy_rows(lib::Iterator&)::{lambda(float)#1}>(lib::Iterator&)\
                    ::{lambda(int)#1}, lib::Offsets<2> >(int)";
        assert_eq!(shorten_name(copy, 30), "map<…copy_rows…>");
    }

    #[test]
    fn other_names_lose_their_middle() {
        assert_eq!(shorten_name("<built-in method item of Tensor>", 12), "<built-…sor>");
        assert_eq!(shorten_name("train(3): forward_pass", 12), "train(3…pass");
        assert_eq!(shorten_name("never_closed<int, float", 12), "never_c…loat");
    }
}
