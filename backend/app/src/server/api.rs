//! What pages read. The types in `routescope_shared` say what each path carries.

use super::session::{Format, Session, answer, download, kept_answer};
use crate::web_app;
use actix_web::http::header::{CACHE_CONTROL, HeaderValue};
use actix_web::web::{self, Path, Query};
use actix_web::{HttpRequest, HttpResponse, get};
use routescope_lab::Lab;
use routescope_lab::kept::Basis;
use routescope_lab::publish::{Audience, Files};
use routescope_shared::api::{CorpusId, Overview};
use routescope_shared::claim::ClaimId;
use routescope_shared::deck::DeckId;
use routescope_shared::filter::Filter;
use routescope_shared::ids::ExpertId;
use routescope_shared::lens::Readout;
use routescope_shared::piece::Piece;
use routescope_shared::report::ReportId;
use routescope_shared::specimens::{self as catalogs, CatalogId};
use routescope_shared::text::TokenClass;
use std::collections::BTreeMap;
use std::{str::FromStr, sync::Arc};

/// A filter, and whatever else a path takes.
type Parameters = Query<BTreeMap<String, String>>;

pub fn routes(config: &mut web::ServiceConfig) {
    config.service((
        overview,
        corpus,
        passages,
        totals,
        divergence,
        profile,
        parallels,
        passage,
        sensitivity,
        lens,
        piece,
    ));
    config.service((
        group_rates,
        reports,
        report,
        report_file,
        claims,
        packet,
        catalog,
        specimens,
        specimen,
        map,
    ));
    config.service((story, inventory, deck, deck_archive));
}

fn parameter<T: FromStr + Default>(parameters: &Parameters, key: &str) -> T {
    parameters.get(key).and_then(|value| value.parse().ok()).unwrap_or_default()
}

/// A capture's key, if the caller may have that capture. The page says which variant it is `of`.
fn admitted<'a>(session: &Session, key: &'a str, query: &Parameters) -> anyhow::Result<&'a str> {
    session.lab.check_capture(key, query.get("of").and_then(|own| own.parse().ok()).as_ref()).map(|()| key)
}

#[get("/overview")]
async fn overview(request: HttpRequest) -> HttpResponse {
    answer(request, |session| {
        // Jobs are read first, so that whatever a finished job made is in the rest.
        let jobs = session.lab.jobs(&session.state.model_name)?;
        let read = || Ok((session.lab.overview(&session.model_name, session.role)?, 0));
        let own =
            Arc::unwrap_or_clone(session.kept(Basis::Lab, &format!("overview {:?}", session.role), read)?);
        Ok(Overview { jobs, cannot_run: session.cannot_run(), models: session.models(own.models), ..own })
    })
    .await
}

#[get("/corpora/{id}")]
async fn corpus(request: HttpRequest, id: Path<CorpusId>) -> HttpResponse {
    kept_answer(request, Basis::Lab, move |session| session.lab.corpus_details(*id)).await
}

#[get("/corpora/{id}/passages")]
async fn passages(request: HttpRequest, id: Path<CorpusId>, query: Parameters) -> HttpResponse {
    let (filter, skip) = (Filter::from_parameters(&query), parameter(&query, "skip"));
    kept_answer(request, Basis::Captures(*id), move |session| {
        session.lab.listing(*id, session.model.as_ref(), &filter, skip)
    })
    .await
}

#[get("/corpora/{id}/totals")]
async fn totals(request: HttpRequest, id: Path<CorpusId>, query: Parameters) -> HttpResponse {
    let (filter, classes) =
        (Filter::from_parameters(&query), TokenClass::named(&parameter::<String>(&query, "tokens")));
    kept_answer(request, Basis::Captures(*id), move |session| {
        session.lab.corpus_totals(*id, session.model()?, &filter, classes)
    })
    .await
}

/// Between the passages whose label `by` is `a` and those where it is `b`, on the class `tokens`.
#[get("/corpora/{id}/divergence")]
async fn divergence(request: HttpRequest, id: Path<CorpusId>, query: Parameters) -> HttpResponse {
    let (sets, classes) = (Filter::sides(&query), TokenClass::named(&parameter::<String>(&query, "tokens")));
    kept_answer(request, Basis::Captures(*id), move |session| {
        session.lab.divergence(*id, session.model()?, sets, classes)
    })
    .await
}

#[get("/corpora/{id}/experts/{expert}")]
async fn profile(request: HttpRequest, path: Path<(CorpusId, String)>, query: Parameters) -> HttpResponse {
    let (filter, seed) = (Filter::from_parameters(&query), parameter(&query, "seed"));
    kept_answer(request, Basis::Captures(path.0), move |session| {
        session.lab.profile(path.0, session.model()?, &filter, path.1.parse()?, seed)
    })
    .await
}

#[get("/groups/{experts}/rates")]
async fn group_rates(request: HttpRequest, experts: Path<String>, query: Parameters) -> HttpResponse {
    let by = parameter::<String>(&query, "by");
    kept_answer(request, Basis::Lab, move |session| {
        session.lab.group_rates(session.model()?, &ExpertId::parse_list(&experts)?, &by)
    })
    .await
}

#[get("/reports")]
async fn reports(request: HttpRequest) -> HttpResponse {
    answer(request, |session| session.lab.reports()).await
}

#[get("/reports/{id}")]
async fn report(request: HttpRequest, id: Path<ReportId>) -> HttpResponse {
    answer(request, move |session| session.lab.report(*id)).await
}

#[get("/reports/{id}/{file}")]
async fn report_file(request: HttpRequest, path: Path<(ReportId, String)>) -> HttpResponse {
    download(request, move |session| session.lab.report_file(path.0, &path.1)).await
}

#[get("/claims")]
async fn claims(request: HttpRequest) -> HttpResponse {
    answer(request, |session| session.lab.claims()).await
}

#[get("/claims/{id}/packet.zip")]
async fn packet(request: HttpRequest, id: Path<ClaimId>) -> HttpResponse {
    download(request, move |session| session.lab.review_packet(*id)).await
}

#[get("/catalogs/{id}")]
async fn catalog(request: HttpRequest, id: Path<CatalogId>) -> HttpResponse {
    kept_answer(request, Basis::Lab, move |session| session.lab.catalog_view(*id)).await
}

#[get("/catalogs/{id}/specimens")]
async fn specimens(request: HttpRequest, id: Path<CatalogId>, query: Parameters) -> HttpResponse {
    kept_answer(request, Basis::Lab, move |session| {
        session.lab.specimen_listing(*id, &catalogs::Query::from_parameters(&query))
    })
    .await
}

#[get("/catalogs/{id}/specimens/{name}")]
async fn specimen(request: HttpRequest, path: Path<(CatalogId, String)>) -> HttpResponse {
    kept_answer(request, Basis::Lab, move |session| session.lab.specimen_view(path.0, path.1.parse()?)).await
}

#[get("/catalogs/{id}/map")]
async fn map(request: HttpRequest, id: Path<CatalogId>) -> HttpResponse {
    answer(request, move |session| session.lab.specimen_map(*id)).await
}

#[get("/story")]
async fn story(request: HttpRequest) -> HttpResponse {
    answer(request, |session| session.lab.story()).await
}

#[get("/inventory")]
async fn inventory(request: HttpRequest) -> HttpResponse {
    answer(request, |session| Lab::inventory(session.lab_folder()?, Audience::Public)).await
}

#[get("/decks/{id}")]
async fn deck(request: HttpRequest, id: Path<DeckId>) -> HttpResponse {
    answer(request, move |session| session.lab.deck(*id)).await
}

/// With `private=true` it keeps its marked slides.
#[get("/decks/{id}/export.zip")]
async fn deck_archive(request: HttpRequest, id: Path<DeckId>, query: Parameters) -> HttpResponse {
    let audience = Audience::Deck { id: *id, is_lab: parameter(&query, "private") };
    download(request, move |session| {
        let (lab, folder) = (Lab::open_for(session.lab_folder()?, audience)?, tempfile::tempdir()?);
        let files = Files::new(folder.path(), web_app::form_for(audience));
        web_app::write(&lab, audience, &session.lab.public_name(&session.model_name)?, &files, &mut |_| {
            Ok(())
        })?;
        files.zipped(&format!("deck-{id}"))
    })
    .await
}

#[get("/parallels")]
async fn parallels(request: HttpRequest) -> HttpResponse {
    kept_answer(request, Basis::Lab, |session| session.lab.parallels()).await
}

#[get("/passages/{variant}")]
async fn passage(request: HttpRequest, variant: Path<String>) -> HttpResponse {
    answer(request, move |session| session.lab.passage_view(variant.parse()?, session.model.as_ref())).await
}

#[get("/captures/{key}/sensitivity")]
async fn sensitivity(request: HttpRequest, key: Path<String>, query: Parameters) -> HttpResponse {
    answer(request, move |session| {
        session.lab.sensitivity(session.model()?, admitted(session, &key, &query)?)
    })
    .await
}

#[get("/captures/{key}/lens/{kind}/{window}")]
async fn lens(request: HttpRequest, path: Path<(String, Readout, usize)>, query: Parameters) -> HttpResponse {
    answer(request, move |session| {
        session.lab.lens_window(session.model()?, admitted(session, &path.0, &query)?, path.1, path.2)
    })
    .await
}

/// JSON has the stored values, which the page gets in fewer bits.
#[get("/captures/{key}/{index}")]
async fn piece(request: HttpRequest, path: Path<(String, usize)>, query: Parameters) -> HttpResponse {
    let routing = move |session: &Session| session.lab.piece(admitted(session, &path.0, &query)?, path.1);
    let mut response = match Format::wanted_by(&request) {
        Format::Wire => answer(request, move |session| Ok(Piece::pack(&routing(session)?))).await,
        Format::Json => answer(request, routing).await,
    };
    if response.status().is_success() {
        response
            .headers_mut()
            .insert(CACHE_CONTROL, HeaderValue::from_static("private, max-age=31536000, immutable"));
    }
    response
}
