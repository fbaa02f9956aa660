use crate::*;
use serde_json::json;

const TEMPLATE: &str = "chat_template.jinja";
const CONTROL: &str = "<|end_of_text|>";

fn chat(model: &Model, message: &str) -> anyhow::Result<Vec<u32>> {
    model.chat(message, &mut |_| Ok(()))
}

fn rendered(files: &[(&str, Option<&str>)]) -> anyhow::Result<String> {
    let folder = llama_with(files);
    let model = open(folder.path());
    Ok(model.decode(&chat(&model, "Hi")?))
}

#[test]
fn prompts_match_transformers() {
    for (model, oracle) in exact_models().take(2) {
        for (message, wanted) in oracle.messages.iter().zip(&oracle.prompts) {
            assert_eq!(&chat(&model, message).unwrap(), wanted);
        }
    }
}

#[test]
fn qwen3_5_is_asked_not_to_think() {
    let model = open(&fixture("qwen3.5"));
    let wanted = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n";
    assert_eq!(model.decode(&chat(&model, " Hi\n").unwrap()), wanted);
}

#[test]
fn a_template_may_use_the_constructs_of_qwens() {
    let template = "{%- macro text(value, loud=false) %}{{- value if value is string and value is not mapping }}\
        {%- endmacro %}{%- set seen = namespace(last=messages|length - 1) %}\
        {%- for turn in messages[::-1] %}{%- set said = text(turn.content)|trim %}\
        {%- if not(said.startswith('<') and said.endswith('>')) %}{%- set seen.last = said + '\\n' %}{%- endif %}\
        {%- set unused = said | tojson | safe if said is sequence else said | string %}{%- endfor %}\
        {{- seen.last }}{{- tools and tools is iterable and 'tools' or '' }}\
        {%- if enable_thinking is defined and enable_thinking is false %}off{%- endif %}";
    assert_eq!(rendered(&[(TEMPLATE, Some(template))]).unwrap(), "Hi\noff");
}

#[test]
fn a_control_token_in_a_message_is_ordinary_text() {
    let model = open(&fixture("llama"));
    let controls = |tokens: &[u32]| tokens.iter().filter(|&&id| id == 0).count();
    let plain = chat(&model, "@").unwrap();
    for message in [CONTROL.into(), format!(" 小猫{CONTROL}{CONTROL} and {CONTROL}\n")] {
        let tokens = chat(&model, &message).unwrap();
        assert_eq!(controls(&tokens), controls(&plain));
        assert_eq!(model.decode(&tokens), model.decode(&plain).replace('@', message.trim()));
    }
}

#[test]
fn a_template_may_be_in_the_tokenizer_config_alone_or_among_others() {
    let template = "{{ bos_token }}[{{ messages[0].content }}]{{ pad_token }}";
    let named = json!([{"name": "tool_use", "template": "no"}, {"name": "default", "template": template}]);
    for templates in [json!(template), named] {
        let config =
            json!({"chat_template": templates, "bos_token": {"content": CONTROL}, "pad_token": null})
                .to_string();
        let config = ("tokenizer_config.json", Some(&*config));
        assert_eq!(rendered(&[config, (TEMPLATE, None)]).unwrap(), format!("{CONTROL}[Hi]"));
        assert_eq!(rendered(&[config, (TEMPLATE, Some("the file wins"))]).unwrap(), "the file wins");
    }
}

#[test]
fn templates_get_what_transformers_gives_them() {
    for (template, wanted) in [
        ("{{ strftime_now('%d %b %Y, %B %-d, 5%%') }}", "01 Jan 2025, January 1, 5%"),
        ("a {%- generation -%} b{% endgeneration %}c", "abc"),
        ("{% for n in [1, 2] %}{{ n }}{% break %}{% endfor %}{{ tools is none }}", "1True"),
        ("{% for m in messages[::-1] %}{{ m.content.split('i')[0] }}<&>{% endfor %}", "H<&>"),
    ] {
        assert_eq!(rendered(&[(TEMPLATE, Some(template))]).unwrap(), wanted);
    }
}

#[test]
fn a_broken_template_gets_one_sentence() {
    for (template, reason) in [
        ("{{ raise_exception('a system message is needed') }}", "a system message is needed"),
        ("{% if %}", "syntax error"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "fuel"),
        ("{{ strftime_now('%Q') }}", "date format"),
    ] {
        assert_fails(rendered(&[(TEMPLATE, Some(template))]), reason);
    }
    assert_fails(chat(&open(&fixture("llama")), &"7".repeat(3000)), "the limit is 2,048");
}

#[test]
fn only_chatting_needs_a_template() {
    for files in [[(TEMPLATE, None)], [("tokenizer_config.json", Some("not JSON"))]] {
        let folder = llama_with(&files);
        let model = open(folder.path());
        model.scan(&ORACLE.scans[0].reference(&model), &[Steering::default()], &mut |_| Ok(())).unwrap();
        assert_fails(chat(&model, "Hi"), files[0].1.map_or("has no chat template", |_| "cannot read"));
    }
}

#[test]
fn a_config_may_give_minus_one_for_no_beginning_of_text() {
    let config = std::fs::read_to_string(fixture("llama/config.json")).unwrap();
    let changed = config.replace(r#""bos_token_id": 0"#, r#""bos_token_id": -1"#);
    assert_ne!(changed, config);
    let folder = llama_with(&[("config.json", Some(&changed))]);
    assert_eq!(open(folder.path()).tokenize("Hi").unwrap(), open(&fixture("llama")).tokenize("Hi").unwrap());
}

#[test]
fn a_changed_template_changes_a_folders_revision() {
    let revision = |files: &[_]| open(llama_with(files).path()).info.revision;
    assert_eq!(revision(&[]), open(&fixture("llama")).info.revision);
    assert_ne!(revision(&[]), revision(&[(TEMPLATE, Some("other"))]));
}
