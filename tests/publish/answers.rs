//! What a browser computes from a site's files is what the server answers.

use crate::support::{Site, TempLab, laid_out, passages};
use routescope_lab::Lab;
use routescope_shared::corpus::CorpusTotals;
use routescope_shared::deck::Slide;
use routescope_shared::divergence::Divergence;
use routescope_shared::filter::Filter;
use routescope_shared::pools::Pools;
use routescope_shared::site::{shard_count, shard_of};
use routescope_shared::specimens::{CatalogView, Index, Listing, Query, SpecimenView};
use routescope_shared::text::TokenClass;
use routescope_shared::view::{View, parse_query};

#[test]
fn the_pools_of_a_large_corpus_give_the_servers_totals() {
    let (lab, mut many) =
        (TempLab::new(), passages("many", 3_000, |side, words| laid_out(side, words[..6].into())));
    (0..).zip(&mut many).for_each(|(index, own)| own["work"] = format!("work {}", index / 2 % 24).into());
    lab.add_passages("many", &many);
    lab.ask("capture many");
    lab.ask("corpus public many");
    let slide = Slide { view: View::parse("?page=atlas&corpus=1"), ..Slide::default() };
    Lab::open(&lab.path("lab")).unwrap().add_deck("Atlas", [slide]).unwrap();
    lab.ask("deck export 1 talk");
    let (pools, server): (Pools, _) = (Site::read(&lab.path("talk")).get("corpora/1/pools"), lab.serve());
    assert!(pools.pools.len() <= 6_024);
    for query in ["", "is.layout=verse&is.religious=true", "is.work=work+7"] {
        let served: CorpusTotals = server.get(&format!("corpora/1/totals?tokens=word&{query}"));
        let own = pools.totals(&Filter::from_parameters(&parse_query(query)), &[TokenClass::Word]).unwrap();
        assert_eq!(
            (own.passages, own.counts, &own.sums.firings),
            (served.passages, served.counts, &served.sums.firings)
        );
        let reaps = own.sums.reap.as_flattened().iter().zip(served.sums.reap.as_flattened());
        assert!(reaps.into_iter().all(|(own, served)| (own - served).abs() <= 1e-4 * served));
    }
    let query = "by=layout&a=prose&b=verse&tokens=word";
    let served: Divergence = server.get(&format!("corpora/1/divergence?{query}"));
    assert_eq!(pools.divergence(&Filter::sides(&parse_query(query)), &[TokenClass::Word]), Ok(served));
}

#[test]
fn a_published_catalog_has_the_servers_lists_and_neighbours() {
    let lab = TempLab::with_catalog(60);
    lab.ask_each(&[
        "specimens scan L1N5+0.5 L1N5-0.5 L1N5+2 L0N3+1,L1N5+1",
        "specimens test --most 2",
        "specimens test L1N5+2",
    ]);
    let (site, server) = (lab.publish(), lab.serve());
    let mut index = Index::from_head(site.get("catalogs/1/head"));
    for (layer, queries) in [
        (1, &["q=l1n5", "in=1&sort=quirk"][..]),
        (0, &["q=e&sort=kl", "stage=tested", "stage=picked", "skip=50&reversed=true"]),
    ] {
        index.add_part(site.get(&format!("catalogs/1/layers/{layer}")));
        for query in queries {
            let shown = |listing: Listing| {
                let entries = listing
                    .entries
                    .into_iter()
                    .map(|(own, excerpt)| (own.specimen, own.boosted, own.status, own.score, excerpt));
                (listing.total, Vec::from_iter(entries), listing.points.len())
            };
            let served = shown(server.get(&format!("catalogs/1/specimens?{query}")));
            assert!(served.0 > 0, "{query}");
            assert_eq!(shown(index.listing(&Query::from_parameters(&parse_query(query)))), served, "{query}");
        }
    }
    let shards = shard_count(&site.get::<CatalogView>("catalogs/1").funnel);
    for specimen in index.rows().iter().map(|row| row.specimen) {
        let shown = |view: SpecimenView| {
            let near = view.by_quirks.iter().chain(&view.by_replies).map(|own| (own.0.specimen, own.1));
            let cousins = Vec::from_iter(view.cousins.iter().map(|own| own.specimen));
            (Vec::from_iter(near), cousins, view.entry, view.shadow, view.answers, view.responses)
        };
        let views: Vec<SpecimenView> = site.get(&format!("catalogs/1/shards/{}", shard_of(specimen, shards)));
        let served: Option<SpecimenView> = server.get(&format!("catalogs/1/specimens/{specimen}"));
        assert_eq!(
            views.into_iter().find(|own| own.entry.specimen == specimen).map(shown),
            served.map(shown)
        );
    }
}
