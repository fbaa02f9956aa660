//! What pages read. The types in `routescope_shared` say what each path carries.

use super::session::{Format, Session, answer, download};
use actix_web::http::header::{CACHE_CONTROL, HeaderValue};
use actix_web::web::{self, Path, Query};
use actix_web::{HttpRequest, HttpResponse, get};
use routescope_shared::api::{CorpusId, Overview};
use routescope_shared::claim::ClaimId;
use routescope_shared::filter::Filter;
use routescope_shared::ids::ExpertId;
use routescope_shared::lens::Readout;
use routescope_shared::piece::Piece;
use routescope_shared::report::ReportId;
use routescope_shared::specimens::{self as catalogs, CatalogId};
use routescope_shared::text::TokenClass;
use std::collections::BTreeMap;
use std::str::FromStr;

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
}

fn parameter<T: FromStr + Default>(parameters: &Parameters, key: &str) -> T {
    parameters.get(key).and_then(|value| value.parse().ok()).unwrap_or_default()
}

#[get("/overview")]
async fn overview(request: HttpRequest) -> HttpResponse {
    answer(request, |session| {
        let (lab, model) = (&session.lab, session.model.as_ref());
        // Jobs are read first, so that whatever a finished job made is in the rest.
        let jobs = lab.jobs(&session.state.model_name)?;
        let mut corpora = lab.corpora(model)?;
        corpora.retain(|own| own.imported.is_none() || own.captured > 0);
        Ok(Overview {
            revision: lab.revision()?,
            model_name: session.model_name.clone(),
            role: session.role,
            cannot_run: session.cannot_run(),
            models: session.models()?,
            model: model.map(|model| model.info.clone()),
            corpora,
            groups: model.map(|model| lab.groups(model)).transpose()?.unwrap_or_default(),
            catalogs: lab.catalogs()?,
            fitted_lens: model
                .map(|model| lab.fitted_lens(model))
                .transpose()?
                .flatten()
                .map(|(name, _)| name),
            jobs,
        })
    })
    .await
}

#[get("/corpora/{id}")]
async fn corpus(request: HttpRequest, id: Path<CorpusId>) -> HttpResponse {
    answer(request, move |session| session.lab.corpus_details(*id)).await
}

#[get("/corpora/{id}/passages")]
async fn passages(request: HttpRequest, id: Path<CorpusId>, query: Parameters) -> HttpResponse {
    let (filter, skip) = (Filter::from_parameters(&query), parameter(&query, "skip"));
    answer(request, move |session| session.lab.listing(*id, session.model.as_ref(), &filter, skip)).await
}

#[get("/corpora/{id}/totals")]
async fn totals(request: HttpRequest, id: Path<CorpusId>, query: Parameters) -> HttpResponse {
    let (filter, classes) =
        (Filter::from_parameters(&query), TokenClass::named(&parameter::<String>(&query, "tokens")));
    answer(request, move |session| session.lab.corpus_totals(*id, session.model()?, &filter, classes)).await
}

/// Between the passages whose label `by` is `a` and those where it is `b`, on the class `tokens`.
#[get("/corpora/{id}/divergence")]
async fn divergence(request: HttpRequest, id: Path<CorpusId>, query: Parameters) -> HttpResponse {
    let text = |key| parameter::<String>(&query, key);
    let sets = ["a", "b"].map(|side| Filter::from_parameters(&query).with(&text("by"), &text(side)));
    let classes = TokenClass::named(&text("tokens"));
    answer(request, move |session| session.lab.divergence(*id, session.model()?, sets, classes)).await
}

#[get("/corpora/{id}/experts/{expert}")]
async fn profile(request: HttpRequest, path: Path<(CorpusId, String)>, query: Parameters) -> HttpResponse {
    let (filter, seed) = (Filter::from_parameters(&query), parameter(&query, "seed"));
    answer(request, move |session| {
        session.lab.profile(path.0, session.model()?, &filter, path.1.parse()?, seed)
    })
    .await
}

#[get("/groups/{experts}/rates")]
async fn group_rates(request: HttpRequest, experts: Path<String>, query: Parameters) -> HttpResponse {
    let by = parameter::<String>(&query, "by");
    answer(request, move |session| {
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
    answer(request, move |session| session.lab.catalog_view(*id)).await
}

#[get("/catalogs/{id}/specimens")]
async fn specimens(request: HttpRequest, id: Path<CatalogId>, query: Parameters) -> HttpResponse {
    answer(request, move |session| {
        session.lab.specimen_listing(*id, &catalogs::Query::from_parameters(&query))
    })
    .await
}

#[get("/catalogs/{id}/specimens/{name}")]
async fn specimen(request: HttpRequest, path: Path<(CatalogId, String)>) -> HttpResponse {
    answer(request, move |session| session.lab.specimen_view(path.0, path.1.parse()?)).await
}

#[get("/catalogs/{id}/map")]
async fn map(request: HttpRequest, id: Path<CatalogId>) -> HttpResponse {
    answer(request, move |session| session.lab.specimen_map(*id)).await
}

#[get("/parallels")]
async fn parallels(request: HttpRequest) -> HttpResponse {
    answer(request, |session| session.lab.parallels()).await
}

#[get("/passages/{variant}")]
async fn passage(request: HttpRequest, variant: Path<String>) -> HttpResponse {
    answer(request, move |session| session.lab.passage_view(variant.parse()?, session.model.as_ref())).await
}

#[get("/captures/{key}/sensitivity")]
async fn sensitivity(request: HttpRequest, key: Path<String>) -> HttpResponse {
    answer(request, move |session| session.lab.sensitivity(session.model()?, &key)).await
}

#[get("/captures/{key}/lens/{kind}/{window}")]
async fn lens(request: HttpRequest, path: Path<(String, Readout, usize)>) -> HttpResponse {
    answer(request, move |session| session.lab.lens_window(session.model()?, &path.0, path.1, path.2)).await
}

/// JSON has the stored values, which the page gets in fewer bits.
#[get("/captures/{key}/{index}")]
async fn piece(request: HttpRequest, path: Path<(String, usize)>) -> HttpResponse {
    let routing = move |session: &Session| session.lab.piece(&path.0, path.1);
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
