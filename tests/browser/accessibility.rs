//! Every page and dialog against axe-core's rules for WCAG 2.2 AA, and its best practices.

use crate::support::{FileServer, Page, TempLab, fixture};
use std::collections::BTreeSet;

const CHECK: &str = "axe.run().then(result => result.violations.flatMap(rule => rule.nodes.slice(0, 3).map(
    node => `${rule.id} at ${node.target}: ${[...node.any, ...node.all, ...node.none][0]?.message}`)))";

#[test]
#[ignore = "needs AXE, the path of axe-core's axe.min.js"]
fn every_page_passes_axe_in_both_themes() {
    let axe = std::fs::read_to_string(std::env::var("AXE").unwrap()).unwrap();
    let mut lab = TempLab::new();
    lab.ask_each(&[
        "starter",
        "experiment ablation starter-confirmation --group prose-selective --controls 2",
        "deck draft",
    ]);
    let granite = std::mem::replace(&mut lab.model, fixture("llama"));
    lab.ask_each(&[
        "specimens scan --sample 30",
        "specimens settings --reply-tokens 8",
        "specimens test L1N5+1",
        "specimens show L1N5+1",
    ]);
    lab.model = granite;
    lab.publish_claim("It stands.", "3", "Fine.");
    lab.publish_claim("It does not.", "1", "Fine.");
    lab.ask("claim retract 2 --reason Wrong.");
    lab.publish();
    let (server, host, guarded) = (
        lab.serve(),
        FileServer::start(lab.path("site")),
        lab.serve_with(&["--read-only", "--token", "a-token-of-some-length"]),
    );
    server.wait_for_jobs();

    // Each with the buttons that open its dialogs.
    let in_lab: &[(&str, &[&str])] = &[
        ("", &["Jobs", "Paste"]),
        ("explorer&token=3", &["Pin", "Edit"]),
        ("explorer&passage=9999", &[]),
        ("animation&layer=1&other=2", &[]),
        ("compare", &[]),
        ("atlas", &[]),
        ("expert", &[]),
        ("group", &[]),
        ("lens", &[]),
        ("experiments", &[]),
        ("experiments&kind=ablation", &[]),
        ("experiments&kind=study", &[]),
        ("experiments&report=3", &["Draft a claim"]),
        ("claims", &["Retract"]),
        ("specimens", &["Scan more", "Run tests", "Settings"]),
        ("specimens&specimen=L1N5%2B1", &[]),
        ("specimens&view=playground", &[]),
        ("specimens&view=method", &[]),
        ("lesson&explain=true", &[]),
        ("corpora", &["Add text", "Import routing", "Relabel"]),
        ("story", &["What goes out"]),
        ("story&mode=edit", &[]),
        ("decks", &["New deck"]),
        ("decks&deck=1&slide=3", &["Export"]),
        ("decks&deck=1&slide=4&mode=present", &[]),
        ("decks&deck=1&mode=print", &[]),
    ];
    let on_site: &[(&str, &[&str])] = &[
        ("", &[]),
        ("compare", &[]),
        ("expert&expert=L2e9&is.layout=prose", &[]),
        ("claims", &[]),
        ("corpora", &[]),
    ];
    let mut faults = BTreeSet::new();
    for (url, pages) in [(&server.url, in_lab), (&host.url, on_site), (&guarded.url, &[("", &[])])] {
        let page = Page::open_at(url, "", &["--force-prefers-reduced-motion"]);
        for (query, buttons) in pages {
            page.visit(&format!("?page={query}"));
            page.tab.evaluate(&axe, false).unwrap();
            let mut check = |what: &str| {
                page.wait_until_loaded();
                faults.extend(
                    page.eval::<Vec<String>>(CHECK)
                        .into_iter()
                        .map(|fault| format!("{query} {what}: {fault}")),
                );
            };
            check("");
            for button in *buttons {
                page.press("body", button);
                page.wait_for("dialog[open]");
                check(button);
                page.key("Escape");
                page.wait_until("!all('dialog[open]')[0]");
            }
            // The next page stays in this theme, so each is seen in both.
            page.eval::<()>("all('#theme')[0].click()");
            check("in the other theme");
        }
    }
    assert!(faults.is_empty(), "\n{}", Vec::from_iter(faults).join("\n"));
}
