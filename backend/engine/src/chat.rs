//! How a model is spoken to: its chat template, and the tokens that end a reply.

use crate::config::Config;
use crate::source::Source;
use crate::{Model, Report};
use anyhow::{Context, Result, anyhow};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, Value, context};
use serde::Deserialize;
use std::collections::BTreeMap;

/// A model may lack any of them.
pub const FILES: [&str; 3] = ["generation_config.json", "chat_template.jinja", "tokenizer_config.json"];

/// The tokens that a template may name.
const NAMED_TOKENS: [&str; 7] =
    ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];
/// Instructions after which a template counts as endless.
const FUEL: u64 = 1_000_000;
/// What templates get for today, so that a prompt is the same on every day: 2025-01-01, at midnight.
const DATE: [(char, &str); 15] = [
    ('Y', "2025"),
    ('y', "25"),
    ('m', "01"),
    ('B', "January"),
    ('b', "Jan"),
    ('d', "01"),
    ('e', " 1"),
    ('A', "Wednesday"),
    ('a', "Wed"),
    ('F', "2025-01-01"),
    ('H', "00"),
    ('M', "00"),
    ('S', "00"),
    ('T', "00:00:00"),
    ('%', "%"),
];

pub struct Dialogue {
    template: Option<String>,
    named_tokens: BTreeMap<&'static str, String>,
    pub stop_tokens: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Templates {
    One(String),
    Named(Vec<NamedTemplate>),
}

#[derive(Deserialize)]
struct NamedTemplate {
    name: String,
    template: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Spelling {
    Plain(String),
    Described { content: String },
}

impl Model {
    /// One user message through the model's chat template, up to where the reply starts, with
    /// thinking off. A control token that is spelled in the message stays ordinary text.
    pub fn chat(&self, message: &str, report: Report) -> Result<Vec<u32>> {
        let (dialogue, name) = (self.dialogue(report)?, &self.info.name);
        let template =
            dialogue.template.as_ref().with_context(|| format!("the model {name} has no chat template"))?;
        let tokens = self.tokenizer.tokenize_wrapped(message, |message| {
            let rendered = render(template, &dialogue.named_tokens, message);
            rendered.map_err(|error| anyhow!("the chat template of {name} failed: {error}"))
        })?;
        self.check(&tokens)?;
        Ok(tokens)
    }

    /// Read on first use, so that a model that is never spoken to needs none of the files.
    pub(crate) fn dialogue(&self, report: Report) -> Result<&Dialogue> {
        if let Some(dialogue) = self.dialogue.get() {
            return Ok(dialogue);
        }
        let [generation, template, tokenizer] = Source::new(&self.pinned_name)?.any_of(FILES, report)?;
        let read = |path: Option<std::path::PathBuf>| {
            path.map_or_else(|| Ok(Config::default()), |path| Config::read(&path))
        };
        let (generation, tokenizer) = (read(generation)?, read(tokenizer)?);
        let template = match template {
            Some(path) => Some(
                std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?,
            ),
            None => tokenizer.optional("chat_template")?.and_then(Templates::into_default),
        };
        let mut named_tokens = BTreeMap::new();
        for key in NAMED_TOKENS {
            if let Some(Spelling::Plain(content) | Spelling::Described { content }) =
                tokenizer.optional(key)?
            {
                named_tokens.insert(key, content);
            }
        }
        let mut stop_tokens =
            [self.architecture.stop_tokens.clone(), generation.token_ids("eos_token_id")].concat();
        let spellings = named_tokens.get("eos_token").map(String::as_str).into_iter();
        let spellings = spellings.chain(self.architecture.stop_spellings.iter().copied());
        stop_tokens.extend(spellings.filter_map(|spelling| self.tokenizer.id_of(spelling)));
        Ok(self.dialogue.get_or_init(|| Dialogue { template, named_tokens, stop_tokens }))
    }
}

impl Templates {
    fn into_default(self) -> Option<String> {
        match self {
            Self::One(template) => Some(template),
            Self::Named(all) => all.into_iter().find(|one| one.name == "default").map(|one| one.template),
        }
    }
}

/// With the settings and globals that transformers gives a template.
fn render(
    template: &str,
    named_tokens: &BTreeMap<&'static str, String>,
    message: &str,
) -> Result<String, Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_fuel(Some(FUEL));
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", |reason: String| Err::<Value, _>(failure(reason)));
    environment.add_function("strftime_now", fixed_date);
    for (&name, spelling) in named_tokens {
        environment.add_global(name, spelling.as_str());
    }
    let variables = context! {
        messages => vec![context! { role => "user", content => message }],
        add_generation_prompt => true,
        enable_thinking => false,
        tools => (),
        documents => (),
    };
    environment.render_str(&without_generation_tags(template), variables)
}

/// transformers has a block that marks the assistant's text for training, and prints it unchanged.
fn without_generation_tags(template: &str) -> String {
    let plain = |piece: &str| {
        let tag = piece.split_once("%}").map(|(tag, _)| tag.trim_matches(['-', '+', ' ']));
        match tag {
            Some("generation") => piece.replacen("generation", "if true", 1),
            Some("endgeneration") => piece.replacen("endgeneration", "endif", 1),
            _ => piece.into(),
        }
    };
    template.split("{%").map(plain).collect::<Vec<String>>().join("{%")
}

fn fixed_date(format: &str) -> Result<String, Error> {
    let (mut text, mut characters) = (String::new(), format.chars().peekable());
    while let Some(character) = characters.next() {
        if character != '%' {
            text.push(character);
            continue;
        }
        let (is_unpadded, code) = (characters.next_if_eq(&'-').is_some(), characters.next());
        let field = DATE.iter().find(|(known, _)| Some(*known) == code);
        let (_, field) =
            field.ok_or_else(|| failure(format!("the date format {format:?} is not supported")))?;
        text += field.strip_prefix(['0', ' ']).filter(|_| is_unpadded).unwrap_or(field);
    }
    Ok(text)
}

fn failure(reason: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, reason)
}
