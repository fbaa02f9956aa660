//! Markers are planted in all that is private, and looked for in everything that goes out.

use crate::support::{Server, Site, TempLab, assert_contains, fixture, laid_out, passages};
use routescope_lab::Lab;
use routescope_shared::api::{Action, Overview, PassageView};
use routescope_shared::deck::{DeckView, Slide};
use routescope_shared::report::ReportView;
use routescope_shared::specimens::SpecimenView;
use routescope_shared::view::View;
use routescope_shared::wire;
use serde_json::json;
use std::collections::BTreeSet;

/// In the private passages: their text, titles and works.
const IN_PASSAGES: [&str; 3] = ["qwxtext", "qwxtitle", "qwxwork"];
/// In what no marking makes public.
const ELSEWHERE: [&str; 9] = [
    "qwxpaste",
    "qwxdraft",
    "qwxreview",
    "qwxcomment",
    "qwxnotes",
    "qwxslide",
    "qwxprompt",
    "qwxreference",
    "qwxunlinked",
];
const TOKEN: &str = "qwxtoken-0123456789";
/// Public passages come first.
const PRIVATE: std::ops::RangeInclusive<i64> = 25..=48;

struct Planted {
    lab: TempLab,
    /// The keys of the private captures, and their token ids as the wire has them.
    traces: Vec<Vec<u8>>,
    keys: Vec<String>,
}

impl Planted {
    /// The corpus `mixed` is half public, and both halves share one segment.
    fn new() -> Self {
        let mut lab = TempLab::with_copy_of("granite");
        let mut hidden = passages("qwxwork", 6, |side, mut words| {
            words.iter_mut().step_by(3).for_each(|word| *word = "qwxtext");
            laid_out(side, words)
        });
        hidden.iter_mut().for_each(|own| (own["title"], own["half"]) = (json!("qwxtitle"), json!("hidden")));
        let mut open = passages("open", 6, laid_out);
        open.iter_mut().for_each(|own| own["half"] = json!("open"));
        lab.write_lines("mixed.jsonl", &[open, hidden].concat());
        lab.json(&["corpus", "add", lab.path("mixed.jsonl").to_str().unwrap(), "--name", "mixed"]);
        lab.ask_each(&[
            "corpus public mixed --where half=open",
            "capture mixed",
            "discover mixed --where half=hidden --top 2 --save found",
            "experiment ablation mixed --group found --controls 2 --include-selection-works",
            "experiment contexts mixed --contrast layout=*:* --matched religious",
            "claim add qwxdraft --author Ada --evidence 1",
        ]);
        lab.publish_claim("Totals may back a claim.", "1,2,3", "It says qwxreview.");

        let granite = std::mem::replace(&mut lab.model, fixture("llama"));
        lab.write("prompts.txt", "Say qwxprompt.");
        lab.write("reference.txt", "The qwxreference is read here, at some length.");
        lab.ask_each(&[
            "specimens scan L0N0+1 --reference reference.txt",
            "specimens scan --sample 40",
            "specimens settings --reply-tokens 6",
            "specimens show L1N5+1",
            "specimens ask qwxprompt L1N5+1",
        ]);
        lab.model = granite;

        let mut server = lab.serve_with(&["--token", TOKEN]);
        server.token = Some(TOKEN.into());
        let pasted = server.paste("My qwxpaste is my own.").variant.passage;
        let slide = |title: &str, address: &str| Slide {
            title: title.into(),
            notes: "qwxnotes".into(),
            view: View::parse(address),
            ..Slide::default()
        };
        let slides = [
            slide("Open", "?page=explorer&passage=1"),
            slide("qwxslide", &format!("?page=explorer&passage={pasted}")),
            slide("qwxslide", "?page=atlas&corpus=1&is.work=qwxwork+1"),
            slide("qwxslide", "?page=claims&claim=1"),
            slide("qwxslide", "?page=experiments&report=2&part=worst"),
            slide("Totals", "?page=experiments&report=2&part=findings"),
        ];
        let stored = Lab::open(&lab.path("lab")).unwrap();
        stored.add_deck("Linked", slides).unwrap();
        stored.add_deck("qwxunlinked", []).unwrap();
        lab.set_story(&format!(
            "# Story\n\n<!-- qwxcomment -->\n\n![](?page=expert&expert=L1e1)\n![qwxpaste](?page=explorer&passage={pasted})\n\n\
             [A talk](?page=decks&deck=1), [a search](?page=corpora&corpus=2&q=qwxpaste), [a file](file://{}).\n\n\
             ![qwxdraft](?page=claims&claim=1)\n![](?page=experiments&report=3)\n![](?page=specimens&specimen=L1N5%2B1)",
            lab.path("lab").display()
        ));
        let link = format!("[In](http://127.0.0.1/#token={TOKEN})");
        assert_contains(
            &server.try_act(Action::SaveStory { markdown: link, version: 1 }).unwrap_err(),
            "sign-in link",
        );

        let captures = Vec::from_iter(PRIVATE.chain([pasted]).map(|id| server.capture_of(id)));
        let ids = captures.iter().map(|own| wire::encode(&own.tokens)[wire::STAMP.len()..].to_vec());
        let keys = Vec::from_iter(captures.iter().map(|own| own.key.clone()));
        let pieces = keys.iter().map(|key| server.request(&format!("api/captures/{key}/0"), &[], None).body);
        let traces = ids.chain(pieces).chain(keys.iter().map(|key| key.clone().into_bytes())).collect();
        Self { lab, traces, keys }
    }

    /// The markers in some bytes. Excerpts are cut into tokens, so only their letters are read.
    fn found<'a>(&self, files: impl IntoIterator<Item = &'a Vec<u8>>) -> BTreeSet<&'static str> {
        let mut found = BTreeSet::new();
        let paths = [self.lab.path("").display().to_string(), fixture("../.."), "registry/src".into()];
        for bytes in files {
            let letters = String::from_iter(
                bytes
                    .iter()
                    .filter(|own| own.is_ascii_alphabetic())
                    .map(|own| own.to_ascii_lowercase() as char),
            );
            found.extend(
                IN_PASSAGES
                    .into_iter()
                    .chain(ELSEWHERE)
                    .chain(["qwxtoken"])
                    .filter(|own| letters.contains(own)),
            );
            let has = |part: &[u8]| memchr::memmem::find(bytes, part).is_some();
            found.extend(
                paths.iter().any(|path| has(path.trim_end_matches('/').as_bytes())).then_some("a path"),
            );
            found.extend(self.traces.iter().any(|trace| has(trace)).then_some("a capture"));
        }
        found
    }

    /// What a server gives to someone who asks for everything, in both formats.
    fn replies(&self, server: &Server) -> Vec<Vec<u8>> {
        let mut paths = Vec::from_iter(
            ["overview", "story", "inventory", "claims", "reports", "parallels", "groups/L1e1/rates?by=work"]
                .map(String::from),
        );
        for id in 1..=3 {
            let corpus =
                ["", "/passages", "/passages?q=qwx", "/totals", "/divergence?by=half&a=open&b=hidden"];
            paths.extend(corpus.map(|rest| format!("corpora/{id}{rest}")));
            paths.extend((0..12).map(|expert| format!("corpora/{id}/experts/L1e{expert}")));
            paths.extend(
                ["", "/report.zip", "/tokens.csv", "/passages.csv", "/manifest.json"]
                    .map(|rest| format!("reports/{id}{rest}")),
            );
            paths.extend(["", "/map", "/specimens"].map(|rest| format!("catalogs/{id}{rest}")));
            paths.extend([
                format!("claims/{id}/packet.zip"),
                format!("decks/{id}"),
                format!("decks/{id}/export.zip?private=true"),
            ]);
        }
        paths.push("catalogs/2/specimens/L1N5+1".into());
        paths.extend((24..=49).flat_map(|id| [format!("passages/{id}"), format!("passages/{id}~prose")]));
        paths.extend(
            self.keys
                .iter()
                .flat_map(|key| ["", "?of=1", "?of=25"].map(|of| format!("captures/{key}/0{of}"))),
        );
        let ask = |path: &String| {
            [wire::CONTENT_TYPE, "application/json"]
                .map(|kind| server.request(&format!("api/{path}"), &[("Accept", kind)], None).body)
        };
        paths.iter().flat_map(ask).collect()
    }
}

#[test]
fn nothing_private_is_in_a_site_a_deck_or_a_public_server_until_it_is_marked() {
    let (planted, nothing) = (Planted::new(), BTreeSet::new());
    let (lab, site) = (&planted.lab, planted.lab.publish());
    assert_eq!(planted.found(site.0.values()), nothing);
    let public = lab.serve_with(&["--read-only"]);
    assert_eq!(planted.found(&planted.replies(&public)), nothing);
    let all = BTreeSet::from_iter(IN_PASSAGES.into_iter().chain(ELSEWHERE).chain(["a path", "a capture"]));
    let seen_in_lab = planted.found(&planted.replies(&lab.serve_with(&["--read-only", "--private"])));
    // What was asked on the command line is stored nowhere.
    assert_eq!(Vec::from_iter(all.difference(&seen_in_lab)), [&"qwxprompt"]);

    // What is public is there: half a corpus, a claim's totals, a catalog, and two slides.
    let overview: Overview = site.get("overview");
    assert_eq!(
        (overview.model_name.as_str(), overview.corpora.len(), overview.corpora[0].passages),
        ("model", 1, 24)
    );
    assert_eq!((overview.catalogs.len(), &public.overview().corpora), (1, &overview.corpora));
    assert!(public.get::<PassageView>("passages/1").capture.is_some());
    assert!(public.get::<Option<SpecimenView>>("catalogs/2/specimens/L1N5+1").unwrap().identity.is_some());
    let report = site.get::<ReportView>("reports/2").report;
    assert!(
        !report.findings.is_empty()
            && report.sections.len() > 3
            && report.sections.iter().all(|own| !own.quotes())
    );
    assert!(site.get::<DeckView>("decks/1").slides.iter().map(|own| &own.0.title).eq(["Open", "Totals"]));

    // An exported deck has its notes, and the rest only on request.
    assert_eq!(lab.ask("deck export 1 talk")["withheld"][0]["name"], "Deck 1, slides 2, 3, 5");
    assert_eq!(planted.found(Site::read(&lab.path("talk")).0.values()), ["qwxnotes"].into());
    lab.ask("deck export 1 talk --private");
    let found = planted.found(Site::read(&lab.path("talk")).0.values());
    assert_eq!(
        Vec::from_iter(all.difference(&found).copied()),
        ["a path", "qwxcomment", "qwxprompt", "qwxreference", "qwxreview", "qwxunlinked"]
    );

    // A user's prompts take a catalog back, and marking lets out just the passages. A running server follows.
    lab.json(&["specimens", "settings", "--prompts", "prompts.txt", "--catalog", "llama"]);
    lab.ask("corpus public mixed");
    let marked = BTreeSet::from_iter(IN_PASSAGES.into_iter().chain(["a capture", "qwxslide"]));
    assert_eq!(
        [planted.found(lab.publish().0.values()), planted.found(&planted.replies(&public))],
        [marked.clone(), marked]
    );

    // Reports still quote what is deleted.
    lab.ask("corpus delete mixed --where half=hidden");
    let after = [planted.found(lab.publish().0.values()), planted.found(&planted.replies(&public))];
    assert_eq!(after, [nothing.clone(), nothing]);
}
